package main

import (
	"fmt"
	"runtime/debug"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"

	"github.com/rift-harness/rift/checker/consistency"
)

// A memoryFlag is the --max-memory of the commands that read histories.
type memoryFlag struct{ maxMemory string }

func (f *memoryFlag) bindMemory(cmd *cobra.Command, past string) {
	cmd.Flags().StringVar(&f.maxMemory, "max-memory", "", "the heap `size`, such as 512MB, at which "+past+" (default: 4GB, or half the memory if that is less)")
}

func (f *memoryFlag) limit() (int64, error) {
	if f.maxMemory == "" {
		return consistency.DefaultMaxMemory(), nil
	}
	bytes, err := units.RAMInBytes(f.maxMemory)
	if err != nil || bytes < 1<<20 {
		return 0, fmt.Errorf("--max-memory is a size of at least 1MB, such as 512MB or 4GB, not %q", f.maxMemory)
	}
	return bytes, nil
}

// keepGarbageUnder stops the collector from letting garbage grow as large as the
// live heap. It returns the limit that there was.
func keepGarbageUnder(bytes int64) int64 { return debug.SetMemoryLimit(max(bytes, 64<<20)) }
