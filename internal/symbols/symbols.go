// Package symbols reads which functions a Linux program or library has, and
// where they are. It works on any OS, and imports nothing of Rift.
package symbols

import (
	"cmp"
	"debug/elf"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// A Function is one body of code. Overloads and instances of a generic function
// share a name, and aliases share an offset.
type Function struct {
	Name   string
	Offset uint64 // of its first instruction, in the file
	Go     bool
	Source string // the base name of its source file, if it is a Go program's own
	// Own says that it is part of the program itself, and not of a library that
	// the program uses, as far as the file tells.
	Own bool
}

// Read returns a file's functions, in order of offset.
func Read(file io.ReaderAt) (functions []Function, err error) {
	// The packages under debug say that they may panic on a malformed file.
	defer func() {
		if cause := recover(); cause != nil {
			functions, err = nil, fmt.Errorf("it is malformed: %v", cause)
		}
	}()
	image, err := elf.NewFile(file)
	if err != nil {
		return nil, fmt.Errorf("it is not a Linux program or library: %w", err)
	}
	if functions, err = goFunctions(file, image); err != nil {
		return nil, fmt.Errorf("read its table of Go functions: %w", err)
	}
	functions = append(functions, elfFunctions(image, functions)...)
	slices.SortFunc(functions, func(a, b Function) int {
		if a.Offset != b.Offset {
			return cmp.Compare(a.Offset, b.Offset)
		}
		return cmp.Compare(a.Name, b.Name)
	})
	return slices.Compact(functions), nil
}

// codeOffset returns where the file has the instruction at an address.
func codeOffset(image *elf.File, address uint64) (offset uint64, ok bool) {
	for _, p := range image.Progs {
		if p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 && address-p.Vaddr < p.Filesz {
			return address - p.Vaddr + p.Off, true
		}
	}
	return 0, false
}

// elfFunctions returns those of both symbol tables that lie outside the Go code.
func elfFunctions(image *elf.File, inGo []Function) (functions []Function) {
	static, _ := image.Symbols() // A file may lack either table.
	dynamic, _ := image.DynamicSymbols()
	own := len(inGo) == 0 && isProgram(image)
	for _, s := range slices.Concat(static, dynamic) {
		// The cold part of a function is jumped to, and never called.
		if elf.ST_TYPE(s.Info) != elf.STT_FUNC || s.Section == elf.SHN_UNDEF || s.Size == 0 || strings.Contains(s.Name, ".cold") {
			continue
		}
		offset, ok := codeOffset(image, s.Value)
		if !ok || (len(inGo) > 0 && offset >= inGo[0].Offset && offset <= inGo[len(inGo)-1].Offset) {
			continue
		}
		name := readable(s.Name)
		functions = append(functions, Function{Name: name, Offset: offset, Own: own && !isStandard(name)})
	}
	return functions
}

// isProgram tells a program from a library. Some libraries can be run too, but they have a soname.
func isProgram(image *elf.File) bool {
	soname, _ := image.DynString(elf.DT_SONAME)
	flags, _ := image.DynValue(elf.DT_FLAGS_1)
	return image.Type == elf.ET_EXEC || (len(flags) > 0 && elf.DynFlag1(flags[0])&elf.DF_1_PIE != 0) ||
		(len(soname) == 0 && image.Section(".interp") != nil)
}

// isStandard reports whether a name is from the standard library of C++ or Rust.
func isStandard(name string) bool {
	path, _, scoped := strings.Cut(name, "::")
	space := path[strings.LastIndexAny(path, "<&[( ")+1:] // It ends in ">" for a method of a built-in type.
	return scoped && (strings.HasSuffix(space, ">") || slices.Contains(standard, space))
}

// standard includes the crates that Rust's library brings for its backtraces.
var standard = []string{
	"std", "__gnu_cxx", "core", "alloc", "__rustc", "panic_unwind",
	"addr2line", "adler2", "gimli", "memchr", "miniz_oxide", "object", "rustc_demangle",
}

// readable returns a symbol as the source names it: demangled, with no list of
// parameters, no version, and no mark of an optimized copy.
func readable(symbol string) string {
	for _, mark := range []string{"@", ".isra.", ".constprop.", ".lto_priv.", ".llvm."} {
		symbol, _, _ = strings.Cut(symbol, mark)
	}
	const longest = 12 // as a power of 2
	return demangle.Filter(symbol, demangle.NoParams, demangle.MaxLength(longest))
}

// Matching returns the functions whose names match.
func Matching(functions []Function, pattern *regexp.Regexp) (found []Function) {
	for _, f := range functions {
		if pattern.MatchString(f.Name) {
			found = append(found, f)
		}
	}
	return found
}

// Names returns the functions' names in order, each once.
func Names(functions []Function) []string {
	names := make([]string, len(functions))
	for i, f := range functions {
		names[i] = f.Name
	}
	slices.Sort(names)
	return slices.Compact(names)
}
