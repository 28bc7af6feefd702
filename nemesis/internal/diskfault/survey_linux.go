package diskfault

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// A fault on a disk proves nothing if the store's data is somewhere else. No
// system call says which file is the data, so a survey weighs the files inside
// the data directory against those that the store wrote outside it. Neither side
// decides alone: one store logs inside and keeps its data outside, and the next
// does the opposite.

// A stamp changes whenever its file does. It is zero if there is no such file.
type stamp struct {
	exists         bool
	size, modified int64
}

// stampOf counts a symbolic link as a file only if it leads nowhere, as when a
// store keeps a value in its target.
func stampOf(path string) stamp {
	info, err := os.Lstat(path)
	if err != nil || info.Mode().Type()&^fs.ModeSymlink != 0 {
		return stamp{}
	}
	if !info.Mode().IsRegular() {
		if _, err := os.Stat(path); err == nil {
			return stamp{}
		}
	}
	return stamp{true, info.Size(), info.ModTime().UnixNano()}
}

// A baseline is what surveys remember of the data directory.
type baseline struct {
	given     map[string]stamp // the files that Rift wrote
	marked    map[string]stamp // all files at the mark; nil before it
	restarted bool             // since the mark
	// The best that any survey has found. A fault may empty the directory, which
	// is then still the place of the store's data when the next one comes.
	best likeness
	most int64 // the bytes in files that are no less than likely
}

// A likeness says how much a file looks like a store's data.
type likeness int

const (
	unlike   likeness = iota // a pid file, say
	unlikely                 // a log both by its name and by its lines
	possible                 // a log by one of those
	likely
	certain // not text, and named as data is
)

var (
	scratchName = lazily(`(?i)[/._-](pid|pidfile|lock|lck)$|\.(so|pyc)$|/(hsperfdata_[^/]*|__pycache__)/[^/]*$`)
	tempName    = lazily(`(?i)[/._-](te?mp[^/]*|(scratch|spill|cache)[^/]*(/[^/]*)?)$`)
	dataName    = lazily(`(?i)wal|raft|data|db|journal|commit|append|aof|snap|segment|oplog|binlog|^log$|^\d+\.log$`)
	journalName = lazily(`(?i)wal|raft|journal|commit|aof|oplog|binlog|^\d+\.log$`)
	packedLog   = lazily(`(?i)\.log[\d._-]*\.(gz|zst|xz|bz2)$`)
	logName     = lazily(`(?i).[._-](log|out|err)([._-]|$)|^(log\.txt|output|std(out|err)|debug|trace|access|audit|error|stats|metrics)`)
	logLine     = lazily(`\d\d:\d\d:\d\d|(?i:\b(debug|info|notice|warn|warning|error)\b)|\b(GET|PUT|POST) /`)
)

// lazily compiles a pattern at its first use, because every process of Rift would
// otherwise do so as it starts.
func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// judge goes by a file's name and its first bytes.
func judge(path string) likeness {
	var start []byte
	if file, err := os.Open(path); err == nil {
		start, _ = io.ReadAll(io.LimitReader(file, block)) // what cannot be read is judged by its name
		file.Close()
	}
	// The last line may be cut inside a character.
	text := start[:bytes.LastIndexByte(start, '\n')+1]
	dir, name := filepath.Split(path)
	if packedLog().MatchString(name) && !journalName().MatchString(name) {
		return unlikely
	}
	if bytes.IndexByte(start, 0) >= 0 || !utf8.Valid(text) {
		// What lies loose in a directory for temporary files may have any name.
		if dataName().MatchString(name) && dir != "/tmp/" && dir != "/var/tmp/" {
			return certain
		}
		return likely
	}
	like, logged := likely, 0
	for line := range bytes.Lines(text) {
		if logLine().Match(line) {
			logged++
		}
	}
	if 2*logged > bytes.Count(text, []byte{'\n'}) {
		like--
	}
	if logName().MatchString(name) && !dataName().MatchString(name) {
		like--
	}
	return like
}

// stamps returns the files in the data directory.
func (w *Watcher) stamps() map[string]stamp {
	all := map[string]stamp{}
	for _, dir := range w.dirs {
		_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error { // a running store removes files meanwhile
			if s := stampOf(path); s.exists {
				all[path] = s
			}
			return nil
		})
	}
	return all
}

// Gave notes a file that Rift itself has just written into the data directory.
func (w *Watcher) Gave(path string) {
	w.surveying.Lock()
	defer w.surveying.Unlock()
	path = filepath.Join(resolve(filepath.Dir(path)), filepath.Base(path))
	w.given[path] = stampOf(path)
}

// Mark notes how the files are as the clients' load begins. Those that change
// from now on are the ones that may hold the clients' data.
func (w *Watcher) Mark() {
	w.surveying.Lock()
	defer w.surveying.Unlock()
	w.baseline = baseline{given: w.given, marked: w.stamps()}
	w.mu.Lock()
	defer w.mu.Unlock()
	for path := range w.outside {
		w.outside[path] = stampOf(path)
	}
}

// Starting is called before each start of the store. A start rewrites such files
// as a node's identity, so after one a mere change says less.
func (w *Watcher) Starting() {
	w.surveying.Lock()
	defer w.surveying.Unlock()
	if w.marked != nil && !w.restarted {
		w.weigh(w.stamps())
		w.restarted = true
	}
}

// startupGrowth is the most that a file may grow and still pass for one that is
// only rewritten at each start.
const startupGrowth = 64

// weigh raises best to the likeness of these files, and returns how many of them
// may hold data.
func (w *Watcher) weigh(files map[string]stamp) (count int) {
	var size int64
	for path, now := range files {
		if scratchName().MatchString(path) || now == w.given[path] {
			continue
		}
		count++
		like, before := judge(path), w.marked[path]
		if now == before || (w.restarted && before.exists && now.size <= before.size+startupGrowth) {
			// The load has not touched it. It may yet be the data of an idle follower.
			if like = min(like, possible); !dataName().MatchString(filepath.Base(path)) {
				like = unlikely
			}
		}
		if w.best = max(w.best, min(like, likely)); like >= likely {
			size += now.size
		}
	}
	w.most = max(w.most, size)
	return count
}

// Survey looks for the store's data. Of files that are equally likely, one outside
// wins if it is named as data is, or is larger than all such files inside. A file
// outside that is certainly data always wins, since a fault that spares a store's
// write-ahead log proves nothing, whatever else it hits.
func (w *Watcher) Survey() Survey {
	w.surveying.Lock()
	defer w.surveying.Unlock()
	files := w.stamps()
	s := Survey{Files: w.weigh(files), Blind: w.blind}
	if w.best == unlike {
		var names []string
		for _, path := range slices.Sorted(maps.Keys(files)) {
			names = append(names, strings.TrimPrefix(path, w.dirs[0]+"/"))
		}
		if s.Empty = "nothing"; len(names) > 0 {
			s.Empty = "only " + some(names)
		}
	}

	w.mu.Lock()
	outside := maps.Clone(w.outside)
	w.mu.Unlock()
	// A file that is plainly a log is never taken for the data.
	best, largest := max(w.best, unlikely), int64(0)
	for _, path := range slices.Sorted(maps.Keys(outside)) {
		now := stampOf(path)
		if !now.exists || now == outside[path] {
			continue
		}
		like := judge(path)
		name := filepath.Base(path)
		weightier := journalName().MatchString(name) || (!logName().MatchString(name) && (now.size > w.most || dataName().MatchString(name)))
		if like > best || (like == best && now.size > largest && (s.Elsewhere != "" || (like == likely && weightier))) {
			s.Elsewhere, best, largest = path, like, now.size
		}
	}
	return s
}

// some lists the first few of many items.
func some(all []string) string {
	const shown = 5
	if len(all) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(all[:shown], ", "), len(all)-shown)
	}
	return strings.Join(all, ", ")
}
