package compose

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/dotenv"

	"github.com/rift-harness/rift/internal/redact"
)

// secretName matches the variables whose values are hidden however short they are.
var secretName = regexp.MustCompile(`(?i)pass|pwd|secret|token|key|credential`)

// shortestHidden spares other variables' values such as 3 or true, which are all
// over a log and tell nothing.
const shortestHidden = 6

// hideSecrets has the values of the environment files and the secrets hidden in
// all that Rift prints or saves. A store's log may repeat any of them.
func (p *Project) hideSecrets(files []string) error {
	for _, s := range p.Services {
		for _, f := range s.EnvFiles {
			// The service's own environment has the value as the file's format gives it.
			names, _ := dotenv.ReadFile(f.Path, p.Environment.Resolve) // Loading has reported a file that is required and missing.
			for name, value := range names {
				if p.hide(name, value); s.Environment[name] != nil {
					p.hide(name, *s.Environment[name])
				}
			}
		}
		for name, value := range s.Environment {
			if value != nil && secretName.MatchString(name) && len(*value) >= shortestHidden && !strings.HasPrefix(*value, "/") {
				p.hide(name, *value)
			}
		}
	}
	for _, file := range files {
		values, err := dotenv.ReadFile(file, p.Environment.Resolve)
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		for name, value := range values {
			p.hide(name, value)
		}
	}
	for _, secret := range p.Secrets {
		text := p.Environment[secret.Environment]
		if info, err := os.Stat(secret.File); err == nil && info.Mode().IsRegular() && info.Size() <= maxFile {
			data, _ := os.ReadFile(secret.File) // What this user cannot read, only the store can.
			text = string(data)
		}
		if lines := strings.Split(strings.TrimSpace(text), "\n"); len(lines) == 1 {
			redact.AddValue(lines[0])
		} else {
			redact.AddValue(slices.DeleteFunc(lines, func(line string) bool { return len(strings.TrimSpace(line)) < shortestHidden })...)
		}
	}
	return nil
}

// hide spares a value that is a service's name, since the run is saved under those.
func (p *Project) hide(name, value string) {
	if (len(value) >= shortestHidden || secretName.MatchString(name) && !plainWord.MatchString(value)) && !slices.Contains(slices.Collect(maps.Keys(p.Services)), value) {
		redact.AddValue(value)
	}
}

// plainWord matches the values of switches, such as ALLOW_EMPTY_PASSWORD=yes.
var plainWord = regexp.MustCompile(`(?i)^(\d?|true|false|yes|no|on|off)$`)
