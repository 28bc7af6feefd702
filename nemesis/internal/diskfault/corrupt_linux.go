package diskfault

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/nemesis"
)

// Corrupt damages the matching files under the directories, for good. Stores fill their
// logs with zeros ahead of use, so a file counts only as far as its last other byte.
func Corrupt(dirs []string, damage nemesis.Damage, seed uint64) (trace.Impact, error) {
	rng := rand.New(rand.NewPCG(seed, 4))
	var harmed, spared []string
	var err error
	for _, dir := range dirs {
		err = errors.Join(err, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			var what string
			if damage.Matches(name) {
				what, err = harm(filepath.Join(dir, name), damage, rng)
			}
			if what == "" {
				spared = append(spared, name)
			} else {
				harmed = append(harmed, name+" "+what)
			}
			return err
		}))
	}
	impact := trace.Impact{Met: int64(len(harmed)), Text: "had " + some(harmed)}
	if len(harmed) == 0 {
		impact.Text = "had no matching file with data in it, among [" + some(spared) + "]"
	}
	return impact, err
}

// harm damages one file, and says how, unless it holds no data.
func harm(path string, damage nemesis.Damage, rng *rand.Rand) (what string, err error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, file.Sync(), file.Close()) }()
	length, err := dataLength(file)
	if err != nil || length == 0 {
		return "", err
	}
	if damage.Truncate > 0 {
		left := max(length-damage.Truncate, 0)
		return fmt.Sprint("cut at byte ", left), file.Truncate(left)
	}
	flipped := map[int64]bool{}
	for b := []byte{0}; int64(len(flipped)) < min(int64(damage.Flips()), 8*length); {
		bit := rng.Int64N(8 * length)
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
func dataLength(file *os.File) (int64, error) {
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
