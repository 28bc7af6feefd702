package diskfault

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rift-harness/rift/nemesis"
)

func TestTheLargestFileIsTheMatchingOneWithTheMostData(t *testing.T) {
	dir := t.TempDir()
	files := map[string]string{"padded.log": "a" + strings.Repeat("\x00", 99), "full.log": "abc", "other.db": "abcdef"}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if impact, err := Corrupt([]string{dir}, nemesis.Damage{Files: "*.log", Largest: true}, 1); err != nil || impact.Met != 1 {
		t.Fatal(impact, err)
	}
	for name, text := range files {
		if now, err := os.ReadFile(filepath.Join(dir, name)); err != nil || (string(now) != text) != (name == "full.log") {
			t.Errorf("%s holds %q: %v", name, now, err)
		}
	}
}
