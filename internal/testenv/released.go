package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// released is the commit that benchmarks compare today's build with.
const released = "66ddc2c"

// Released returns the command as it was last released: $RIFT_RELEASED, or else a
// build from the checkout's history.
func Released(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("RIFT_RELEASED"); path != "" {
		return path
	}
	dir := t.TempDir()
	build := exec.Command("sh", "-c", `git -C "$(git rev-parse --show-toplevel)" archive "$1" | tar -xC "$2" && go build -C "$2" ./cmd/rift`, "sh", released, dir)
	if out, err := build.CombinedOutput(); err != nil {
		t.Skipf("commit %s cannot be built, and RIFT_RELEASED is not set: %v: %s", released, err, out)
	}
	return filepath.Join(dir, "rift")
}
