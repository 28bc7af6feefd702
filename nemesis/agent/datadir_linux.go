package agent

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/rift-harness/rift/nemesis/internal/diskfault"
)

// handleFiles answers a keeper's orders on its data directory.
func (k *keeper) handleFiles(order message) (answer message, err error) {
	switch order.Op {
	case opWatch:
		err = k.watcher.Start(order.On)
	case opMark:
		k.watcher.Mark()
	case opSurvey:
		answer.Survey = k.watcher.Survey()
	case opWriteBack:
		k.watcher.WriteBack()
	case opWrite:
		err = writeFiles(k.dataDirs[0], order.Process.Files)
		for name := range order.Process.Files {
			k.watcher.Gave(filepath.Join(k.dataDirs[0], name))
		}
	case opWipe:
		for _, dir := range k.dataDirs {
			err = errors.Join(err, wipe(dir))
		}
	case opSeed:
		err = unpack(order.Path, order.Archive, k.watcher.Gave)
	case opCorrupt:
		answer.Impact, err = diskfault.Corrupt(k.dataDirs, order.Damage, order.Seed)
	default:
		err = fmt.Errorf("a keeper cannot %s", order.Op)
	}
	return answer, err
}

// What a keeper does to a data directory is synced, so that a power loss costs
// a store only its own changes.

func writeFiles(dir string, files map[string]string) error {
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644), inheritOwner(dir, name), syncPath(path)); err != nil {
			return err
		}
	}
	return nil
}

func wipe(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		// A volume of the image may lie inside the directory. It is emptied, and stays.
		if failure := os.RemoveAll(filepath.Join(dir, e.Name())); !errors.Is(failure, unix.EBUSY) {
			err = errors.Join(err, failure)
		}
	}
	return errors.Join(err, syncPath(dir))
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
