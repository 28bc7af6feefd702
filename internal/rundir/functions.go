package rundir

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rift-harness/rift/checker/trace"
)

// FunctionsFile is in the directory of a run that recorded coverage to its end.
const FunctionsFile = "functions.jsonl"

// WriteFunctions saves a run's coverage, whole or not at all.
func WriteFunctions(dir string, functions []trace.Function) error {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	encoder.SetEscapeHTML(false)
	for _, f := range functions {
		if err := encoder.Encode(f); err != nil {
			return err
		}
	}
	path := filepath.Join(dir, FunctionsFile)
	if err := os.WriteFile(aside(path), lines.Bytes(), 0o666); err != nil {
		return err
	}
	return os.Rename(aside(path), path)
}

// ReadFunctions reads a run's coverage, in order of program and name. It returns
// nothing for a run that recorded none.
func ReadFunctions(dir string) ([]trace.Function, error) {
	functions, err := readLines[trace.Function](filepath.Join(dir, FunctionsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return functions, err
}
