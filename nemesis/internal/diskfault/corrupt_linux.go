package diskfault

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/nemesis"
)

// Corrupt damages the matching files under the directories, for good. Stores fill their
// logs with zeros ahead of use, so a file counts only as far as its last other byte.
func Corrupt(dirs []string, damage nemesis.Damage, seed uint64) (trace.Impact, error) {
	rng := rand.New(rand.NewPCG(seed, 4))
	var harmed, spared []string
	var targets []target
	var err error
	for _, dir := range dirs {
		err = errors.Join(err, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			t := target{name: name, path: filepath.Join(dir, name)}
			if damage.Matches(name) {
				t.length, err = dataLength(t.path)
			}
			if t.length == 0 {
				spared = append(spared, name)
			} else {
				targets = append(targets, t)
			}
			return err
		}))
	}
	if damage.Largest && len(targets) > 0 {
		targets = []target{slices.MaxFunc(targets, func(a, b target) int { return cmp.Compare(a.length, b.length) })}
	}
	for _, t := range targets {
		what, failure := t.harm(damage, rng)
		harmed, err = append(harmed, t.name+" "+what), errors.Join(err, failure)
	}
	impact := trace.Impact{Met: int64(len(harmed)), Text: "had " + some(harmed)}
	if len(harmed) == 0 {
		impact.Text = "had no matching file with data in it, among [" + some(spared) + "]"
	}
	return impact, err
}

// A target is a file that holds data.
type target struct {
	name, path string
	length     int64
}

// harm damages the file, and says how.
func (t target) harm(damage nemesis.Damage, rng *rand.Rand) (what string, err error) {
	file, err := os.OpenFile(t.path, os.O_RDWR, 0)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, file.Sync(), file.Close()) }()
	if damage.Truncate > 0 {
		left := max(t.length-damage.Truncate, 0)
		return fmt.Sprint("cut at byte ", left), file.Truncate(left)
	}
	flipped := map[int64]bool{}
	for b := []byte{0}; int64(len(flipped)) < min(int64(damage.Flips()), 8*t.length); {
		bit := rng.Int64N(8 * t.length)
		if flipped[bit] {
			continue
		}
		flipped[bit], what = true, fmt.Sprint("changed at byte ", bit/8)
		if _, err := file.ReadAt(b, bit/8); err != nil {
			return "", err
		}
		b[0] ^= 1 << (bit % 8)
		if _, err := file.WriteAt(b, bit/8); err != nil {
			return "", err
		}
	}
	if len(flipped) > 1 {
		what = fmt.Sprintf("changed in %d bits", len(flipped))
	}
	return what, nil
}

// dataLength returns a file's length without the zeros at its end.
func dataLength(path string) (int64, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	buf := make([]byte, 1<<20)
	for end := info.Size(); end > 0; end -= int64(len(buf)) {
		buf = buf[:min(int64(len(buf)), end)]
		start := end - int64(len(buf))
		if _, err := file.ReadAt(buf, start); err != nil {
			return 0, err
		}
		if bytes.Count(buf, []byte{0}) < len(buf) {
			return start + int64(len(bytes.TrimRight(buf, "\x00"))), nil
		}
	}
	return 0, nil
}
