package system

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/rift-harness/rift/internal/redact"
)

// privateKey matches one in PEM.
var privateKey = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?-----END [A-Z ]*PRIVATE KEY-----`)

// unsavedKey stands where a saved run's system file had a private key.
const unsavedKey = "(a private key, which runs do not save)"

// Saved returns the system as a run saves it, without the private keys that are
// written out in its files and environment.
func (s *System) Saved() *System {
	saved := *s
	saved.Kinds = map[string]*Kind{}
	for name, k := range s.Kinds {
		saved.Kinds[name] = new(*k)
	}
	for _, c := range saved.configs() {
		c.Processes = slices.Clone(c.Processes)
		for _, texts := range c.texts() {
			*texts = maps.Clone(*texts)
			for name, text := range *texts {
				(*texts)[name] = privateKey.ReplaceAllLiteralString(text, unsavedKey)
			}
		}
	}
	return &saved
}

// texts points to the settings in which a key may be written out.
func (c *NodeConfig) texts() []*map[string]string {
	all := []*map[string]string{&c.Files, &c.Env}
	for i := range c.Processes {
		all = append(all, &c.Processes[i].Env)
	}
	return all
}

// hideKeys has the private keys that are written out in the file hidden in logs.
func (s *System) hideKeys() error {
	for _, c := range s.configs() {
		for _, texts := range c.texts() {
			for name, text := range *texts {
				if strings.Contains(text, unsavedKey) {
					return s.ErrorAt(errors.New(name+" had a private key, which the run did not save: put it back, or give it to the nodes through `mounts`"), c.Under("files", name)...)
				}
				redact.AddKey([]byte(strings.Join(privateKey.FindAllString(text, -1), "\n")))
			}
		}
	}
	return nil
}

// Limits on the search for keys in a mount, which may be all of /usr.
const maxSearched, maxKeyFile = 200, 64 << 10

// HideKeysIn has the private keys in a mounted file, or among the first files of a
// directory, hidden in logs. An entry script may print what it is given.
func HideKeysIn(mount string) {
	searched := 0
	_ = filepath.WalkDir(mount, func(path string, _ fs.DirEntry, _ error) error { // What cannot be read is passed over.
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() <= maxKeyFile {
			text, _ := os.ReadFile(path)
			for _, key := range privateKey.FindAll(text, -1) {
				redact.AddKey(key)
			}
		}
		if searched++; searched == maxSearched {
			return fs.SkipAll
		}
		return nil
	})
}
