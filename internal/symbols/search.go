package symbols

import (
	"cmp"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// ReadFile is [Read] for a path.
func ReadFile(path string) ([]Function, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() { // Opening a pipe would wait.
		return nil, fmt.Errorf("%s is not a file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	functions, err := Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return functions, nil
}

// IsLauncher reports whether a program is a shell, an interpreter or a tool of
// start-up scripts, by its name. Its functions are not those of the store that it runs.
func IsLauncher(path string) bool {
	name := strings.TrimRight(filepath.Base(path), "0123456789.")
	return slices.Contains(strings.Fields("sh bash dash ash busybox env python perl ruby java awk gawk mawk sed grep gosu su-exec tini dumb-init"), name)
}

// WithLibraries returns a program, and after it the libraries that it is linked
// with, as far as they are found. It runs nothing, as ldd would. First it looks
// in dirs, which stand for LD_LIBRARY_PATH.
func WithLibraries(program string, dirs ...string) []string {
	system, _ := filepath.Glob("/usr/lib/*-linux-*")
	older, _ := filepath.Glob("/lib/*-linux-*")
	system = slices.Concat([]string{"/usr/local/lib"}, system, older, []string{"/usr/lib64", "/lib64", "/usr/lib", "/lib"})
	files, seen := []string{program}, map[string]bool{}
	for i := 0; i < len(files); i++ {
		needed, own := linkedWith(files[i])
		for _, name := range needed {
			places := slices.Concat(dirs, own, system)
			if filepath.IsAbs(name) {
				places = []string{"/"}
			}
			for _, dir := range places {
				if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.Mode().IsRegular() && !seen[name] {
					files, seen[name] = append(files, filepath.Join(dir, name)), true
				}
			}
		}
	}
	return files
}

// linkedWith returns the libraries that a file names, and where it says they are.
func linkedWith(path string) (libraries, dirs []string) {
	image, err := elf.Open(path)
	if err != nil {
		return nil, nil
	}
	defer image.Close()
	libraries, _ = image.ImportedLibraries()
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	origin := strings.NewReplacer("$ORIGIN", filepath.Dir(path), "${ORIGIN}", filepath.Dir(path))
	for _, tag := range []elf.DynTag{elf.DT_RPATH, elf.DT_RUNPATH} {
		lists, _ := image.DynString(tag)
		for _, list := range lists {
			dirs = append(dirs, strings.Split(origin.Replace(list), ":")...)
		}
	}
	return libraries, dirs
}

// Require returns an error with the nearest names, unless one of the functions
// matches. where says whose they are.
func Require(functions []Function, pattern *regexp.Regexp, where string) error {
	if slices.ContainsFunc(functions, func(f Function) bool { return pattern.MatchString(f.Name) }) {
		return nil
	}
	hint := "the function may have been inlined, or its symbol stripped"
	if near := nearest(Names(functions), pattern.String()); len(near) > 0 {
		hint = "the nearest are " + strings.Join(near, ", ")
	}
	return fmt.Errorf("no function of %s matches `%s`: %s", where, pattern, hint)
}

// nearest returns a few names that hold the pattern's letters and digits with few mistakes.
func nearest(names []string, pattern string) (near []string) {
	const most, longest = 5, 60
	want := letters(pattern)
	want = want[max(0, len(want)-longest):]
	cost := map[string]int{}
	for _, name := range names {
		inside, atEnd := mistakes(want, letters(name))
		if 3*inside <= len(want) && len(want) > 0 {
			near, cost[name] = append(near, name), 2*inside+min(1, atEnd-inside)
		}
	}
	slices.SortStableFunc(near, func(a, b string) int { return cmp.Or(cost[a]-cost[b], len(a)-len(b)) })
	return near[:min(most, len(near))]
}

func letters(text string) []rune {
	return slices.DeleteFunc([]rune(strings.ToLower(text)), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// mistakes returns the least edit distance from want to any part of text, and to any end of it.
func mistakes(want, text []rune) (inside, atEnd int) {
	column := make([]int, len(want)+1)
	for i := range column {
		column[i] = i
	}
	inside = len(want)
	for _, r := range text {
		diagonal := 0
		for i, w := range want {
			if w != r {
				diagonal++
			}
			diagonal, column[i+1] = column[i+1], min(diagonal, column[i]+1, column[i+1]+1)
		}
		inside = min(inside, column[len(want)])
	}
	return inside, column[len(want)]
}

// IsProgram reports whether a path is that of a Linux program or library.
func IsProgram(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	image, err := elf.Open(path)
	return err == nil && image.Close() == nil
}

// IsCalled reports whether a name stands for the file at a path: its base name,
// from which a library's version may be left off. A link that stands beside the
// file, or on the PATH, gives it a further name.
func IsCalled(path, name string) bool {
	if base := filepath.Base(path); path == name || base == name || strings.HasPrefix(base, name+".") {
		return true
	}
	file, err := os.Stat(path)
	return err == nil && slices.ContainsFunc(append(filepath.SplitList(os.Getenv("PATH")), filepath.Dir(path)), func(dir string) bool {
		other, err := os.Stat(filepath.Join(dir, name))
		return err == nil && os.SameFile(file, other)
	})
}
