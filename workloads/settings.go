package workloads

import (
	"fmt"
	"slices"
	"time"

	"github.com/rift-harness/rift/checker"
)

// Settings are a scenario's `workload`.
type Settings struct {
	Name      Name `json:"name"`
	Clients   int  `json:"clients"`              // dealt to the nodes in turn; 0 for two on each
	Readers   int  `json:"readers"`              // on each node, besides; they never get stuck in a write
	Rate      int  `json:"rate"`                 // operations a second, over all clients; 0 for no limit
	Keys      int  `json:"keys"`                 // in use at one time
	OpsPerKey int  `json:"ops_per_key"`          // then a fresh key takes its place; 0 for never
	Skew      int  `json:"skew,omitempty"`       // the percentage of operations set aside for one hot key
	ValueSize int  `json:"value_size,omitempty"` // shorter values are padded to so many bytes
	Mix       Mix  `json:"mix,omitempty"`        // equal shares, if empty

	// Own is the workload with the settings that only it has. If nil, they are its defaults.
	Own Workload `json:"-"`
	// Timeout bounds each operation. A scenario gives it as a span.
	Timeout time.Duration `json:"-"`
	// Eventual says that the store promises only eventual consistency.
	Eventual bool `json:"-"`
	// Route is the system file's, for its client.
	Route Route `json:"-"`
	// Promised is the level of isolation that the store promises.
	Promised checker.Level `json:"-"`
}

// Defaults returns the settings of a scenario that gives none.
func Defaults() Settings {
	return Settings{Name: RegisterWorkload, Readers: 1, Rate: 1000, Keys: 8, OpsPerKey: 200, Timeout: time.Second}
}

// Validate returns the first setting that is out of range, and why.
func (s Settings) Validate() (field string, err error) {
	for _, f := range []struct {
		name             string
		value, low, high int
	}{
		{"clients", s.Clients, 0, 1024},
		{"readers", s.Readers, 0, 16},
		{"rate", s.Rate, 0, 10_000_000},
		{"keys", s.Keys, 1, 1_000_000},
		{"ops_per_key", s.OpsPerKey, 0, 1 << 30},
		{"skew", s.Skew, 0, 100},
		{"value_size", s.ValueSize, 0, maxValueSize},
	} {
		if f.value < f.low || f.value > f.high {
			return f.name, fmt.Errorf("%s must be from %d to %d, not %d", f.name, f.low, f.high, f.value)
		}
	}
	k := s.Name.Kind()
	for name, given := range map[string]bool{"skew": s.Skew != 0, "value_size": s.ValueSize != 0, "mix": len(s.Mix.shares()) > 0} {
		if given && !slices.Contains(k.Takes, name) {
			return name, fmt.Errorf("the %s workload has no setting %s", s.Name, name)
		}
	}
	if err := s.Mix.validate(k); err != nil {
		return "mix", err
	}
	return s.Workload().Validate(s)
}

// Workload returns the workload with its own settings.
func (s Settings) Workload() Workload {
	if s.Own == nil {
		return s.Name.Kind().defaults
	}
	return s.Own
}

// A Duration is a length of time that files give as text, such as 1.5s.
type Duration time.Duration

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil || parsed < 0 || parsed > 7*24*time.Hour {
		return fmt.Errorf("%q is not a length of time up to a week, such as 500ms or 2s", text)
	}
	*d = Duration(parsed)
	return nil
}
