package probe

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/tidwall/gjson"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/system"
	"github.com/rift-harness/rift/workloads"
)

// A reading is what a node says of itself.
type reading struct {
	term       uint64
	role       trace.Role
	id, leader string
	time       time.Time

	missing []string // the keys of the fields that could not be read
	why     error    // of the first of those
}

// sources are what a node's fields are found in.
type sources struct {
	group   string
	label   string                   // of metrics, which names their group
	shared  []byte                   // the part of the page that is about the node as a whole
	parsed  map[string][]*dto.Metric // by selector, so that the groups of one page parse it once
	row     map[string]string
	page    []byte
	driver  workloads.Status
	log     map[string]string
	hadTerm bool // the node has shown one before, so an optional one is missing too
	matches map[string]*regexp.Regexp
}

func (from sources) find(key string, f *system.Field) (string, error) {
	text, err := from.findOwn(key, f)
	if err != nil && from.shared != nil && (key == "id" || key == "time") {
		return sources{page: from.shared, matches: from.matches}.findOwn(key, f)
	}
	return text, err
}

func (from sources) findOwn(key string, f *system.Field) (string, error) {
	switch d := from.driver; {
	case f.Column != "":
		if text, ok := from.row[f.Column]; ok {
			return text, nil
		}
		return "", fmt.Errorf("the query gave no value for %s, only for %.300s", f.Column, strings.Join(slices.Sorted(maps.Keys(from.row)), ", "))
	case f.Driver && strings.Contains(d.Missing, key):
		return "", errors.New("the client did not tell it")
	case f.Metric != "":
		return from.findMetric(f.Metric)
	case f.JSON != "":
		return findJSON(from.page, f.JSON)
	case f.Match != "":
		if match := from.matches[key].FindSubmatch(from.page); match != nil {
			return string(match[1]), nil
		}
		return "", fmt.Errorf("nothing matches %s in the page, which starts %.100q", f.Match, from.page)
	case f.Driver && key == "time" && d.Time.IsZero():
		return "", errors.New("this system's driver does not tell the time")
	case f.Driver && key == "time":
		return fmt.Sprintf("%d.%09d", d.Time.Unix(), d.Time.Nanosecond()), nil
	case f.Driver:
		return map[string]string{"term": strconv.FormatUint(d.Term, 10), "role": string(d.Role), "id": d.ID, "leader": d.Leader}[key], nil
	}
	text, ok := from.log[key]
	if !ok {
		return "", fmt.Errorf("no log line has matched %s", f.Log)
	}
	return text, nil
}

// parse fails only if no field can be trusted.
func parse(s *system.System, from sources) (reading, error) {
	var r reading
	read := 0
	for _, field := range []struct {
		key   string
		field *system.Field
		set   func(string) error
	}{
		{"term", s.Status.Term, func(text string) error {
			term, err := strconv.ParseUint(text, 10, 64)
			if err == nil {
				r.term = term
			}
			return err
		}},
		{"role", s.Status.Role, func(text string) (err error) {
			r.role, err = role(s.Status.Roles, text)
			return err
		}},
		{"id", s.Status.ID, func(text string) error { r.id = text; return nil }},
		{"leader", s.Status.Leader, func(text string) error { r.leader = text; return nil }},
		{"time", s.Status.Time, func(text string) error {
			seconds, err := strconv.ParseFloat(text, 64)
			if err == nil {
				r.time = time.UnixMicro(int64(seconds * 1e6))
			}
			return err
		}},
	} {
		if field.field == nil {
			continue
		}
		text, err := from.find(field.key, field.field)
		if len(text) > maxField {
			err = fmt.Errorf("the node's answer has %d bytes, and starts %.40q", len(text), text)
		} else if err == nil {
			err = field.set(text)
		}
		switch {
		case err == nil:
			read++
		case field.field.Optional && !from.hadTerm:
			continue
		case field.key != "leader" || r.role == trace.Leader: // Many stores leave the leader out while they know none.
			r.missing = append(r.missing, field.key)
			r.why = cmp.Or(r.why, s.ErrorAt(fmt.Errorf("%s: %w", field.key, err), "status", field.key))
		}
	}
	// Without its id, a node that has one for nobody may be starting or stopping.
	if r.why != nil && (read == 0 || s.Status.Nobody != "" && slices.Contains(r.missing, "id")) {
		return r, r.why
	}
	if nobody := s.Status.Nobody; nobody != "" && r.id == nobody {
		return r, s.ErrorAt(errors.New("the node has no id now"), "status", "nobody")
	}
	return r, nil
}

func role(roles map[string]trace.Role, text string) (trace.Role, error) {
	if role, ok := roles[text]; ok {
		return role, nil
	}
	if role := trace.Role(strings.ToLower(text)); slices.Contains(role.Choices(), string(role)) {
		return role, nil
	}
	return "", fmt.Errorf("the node says %.40q, which `roles` does not list", text)
}

func findJSON(page []byte, path string) (string, error) {
	if value := gjson.GetBytes(page, path); value.Exists() {
		return value.String(), nil
	}
	if !gjson.ValidBytes(page) {
		return "", fmt.Errorf("the page is not JSON: it starts %.60q", page)
	}
	return "", fmt.Errorf("the page has nothing at %s; its keys are %.300s", path, gjson.GetBytes(page, "@keys"))
}

// findMetric returns the one sample that has the selector's name and labels,
// as in raft_term{shard="1"}. It must be of this group, or of none.
func (from sources) findMetric(selector string) (string, error) {
	found, err := from.series(selector)
	if err != nil {
		return "", err
	}
	found = slices.DeleteFunc(slices.Clone(found), func(m *dto.Metric) bool { return cmp.Or(labelValue(m, from.label), from.group) != from.group })
	switch len(found) {
	case 0:
		return "", fmt.Errorf("the page has no metric %s; it has %.300s", selector, strings.Join(metricNames(from.page), ", "))
	case 1:
		return strconv.FormatFloat(found[0].GetUntyped().GetValue(), 'f', -1, 64), nil
	}
	return "", fmt.Errorf("the page has %d series of %s: pick one by its labels", len(found), selector)
}

// series returns the samples that have the selector's name and labels.
func (from sources) series(selector string) ([]*dto.Metric, error) {
	if found, ok := from.parsed[selector]; ok {
		return found, nil
	}
	name, _, _ := strings.Cut(selector, "{")
	want, err := samples([]byte(selector+" 0\n"), name)
	if err != nil || len(want) != 1 {
		return nil, fmt.Errorf("%q is not a metric's name with optional labels", selector)
	}
	// A page may have thousands of lines, and is read 40 times a second.
	var lines []byte
	for line := range bytes.Lines(from.page) {
		if bytes.HasPrefix(line, []byte(name)) {
			lines = append(append(lines, bytes.TrimSpace(line)...), '\n')
		}
	}
	found, err := samples(lines, name)
	found = slices.DeleteFunc(found, func(m *dto.Metric) bool { return !hasLabels(m, want[0].GetLabel()) })
	if err == nil && from.parsed != nil {
		from.parsed[selector] = found
	}
	return found, err
}

func labelValue(m *dto.Metric, name string) string {
	for _, l := range m.GetLabel() {
		if l.GetName() == name {
			return l.GetValue()
		}
	}
	return ""
}

func samples(text []byte, name string) ([]*dto.Metric, error) {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(text))
	return families[name].GetMetric(), err
}

func hasLabels(m *dto.Metric, labels []*dto.LabelPair) bool {
	return !slices.ContainsFunc(labels, func(want *dto.LabelPair) bool {
		return !slices.ContainsFunc(m.GetLabel(), func(l *dto.LabelPair) bool {
			return l.GetName() == want.GetName() && l.GetValue() == want.GetValue()
		})
	})
}

func metricNames(page []byte) []string {
	names := map[string]bool{}
	for line := range bytes.Lines(page) {
		if end := bytes.IndexAny(line, "{ "); end > 0 && line[0] != '#' {
			names[string(line[:end])] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}
