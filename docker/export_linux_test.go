package docker

import (
	"io"
	"runtime"
)

// ArchiveSelf writes a file system that holds only this binary and its libraries.
func ArchiveSelf(w io.Writer) error {
	self, err := agentFor(runtime.GOARCH)
	if err != nil {
		return err
	}
	return self.archive(w)
}
