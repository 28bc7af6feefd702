package rundir

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/klauspost/compress/gzip"
)

// PackAbove is the size of the longest history that stays plain text.
const PackAbove = 64 << 20

const (
	batchBytes = 256 << 10 // gather before they are saved
	// maxPending is where clients have to wait for the disk.
	maxPending = 16 << 20
	// catchUpBytes is how much of the plain file is compressed along with one batch.
	catchUpBytes = 2 << 20
)

// A History is the file of a run's operations. It starts as plain text. When it
// has grown long, it is compressed in the background, and the compressed file
// takes its place once it has caught up. At any moment one of the two has all that
// was saved, and a file of the plain name never holds just the start of a run.
//
// Each batch is a gzip member of its own, so that what a kill leaves is a whole file.
type History struct {
	dir       string
	packAbove int64

	mu      sync.Mutex
	changed sync.Cond // tells followers of a change in saved
	pending []byte
	saving  bool // a goroutine is on its way
	saved   progress

	disk          sync.Mutex // is held while saving, and guards the rest
	spare         []byte
	plain, packed *os.File
	copied        int64 // of the plain file, into the packed one
	packedSize    int64
	zipper        *gzip.Writer
	member        bytes.Buffer
}

// progress says what is on disk.
type progress struct {
	plain int64
	// The packed file goes on where the plain one ends from packedFrom, and ends at
	// packedTo. Both are 0 until it has taken over.
	packedFrom, packedTo int64
	closed               bool
	err                  error
}

func newHistory(dir string) (*History, error) {
	h := &History{dir: dir, packAbove: PackAbove}
	h.changed.L = &h.mu
	h.plain, h.saved.err = os.OpenFile(filepath.Join(dir, HistoryFile), os.O_RDWR, 0)
	return h, h.saved.err
}

// Write never fails: the next Flush does.
func (h *History) Write(p []byte) (int, error) {
	h.mu.Lock()
	h.pending = append(h.pending, p...)
	size := len(h.pending)
	start := size >= batchBytes && !h.saving
	h.saving = h.saving || start
	h.mu.Unlock()
	if size >= maxPending {
		_ = h.Flush()
	} else if start {
		go h.Flush() // If this fails, so does the next.
	}
	return len(p), nil
}

// Flush hands what has been written to the operating system.
func (h *History) Flush() error {
	h.disk.Lock()
	defer h.disk.Unlock()
	h.mu.Lock()
	batch, now := h.pending, h.saved
	h.pending, h.saving = h.spare[:0], false
	h.mu.Unlock()
	if h.spare = batch; now.err == nil && !now.closed {
		now.err = h.save(batch, &now)
		h.publish(now)
	}
	return now.err
}

func (h *History) publish(now progress) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.saved = now
	h.changed.Broadcast()
}

// Size returns the bytes that the history fills on disk.
func (h *History) Size() int64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	return cmp.Or(h.saved.packedTo, h.saved.plain)
}

func (h *History) partial() string { return aside(filepath.Join(h.dir, PackedFile)) }

func (h *History) save(batch []byte, now *progress) error {
	if now.packedTo > 0 {
		err := h.pack(bytes.NewReader(batch), int64(len(batch)))
		now.packedTo = h.packedSize
		return err
	}
	n, err := h.plain.Write(batch)
	if now.plain += int64(n); err != nil || now.plain <= h.packAbove {
		return err
	}
	if h.packed == nil {
		if h.packed, err = os.Create(h.partial()); err != nil {
			return err
		}
		h.zipper, _ = gzip.NewWriterLevel(nil, 3) // Higher levels save little more, and the store needs the CPU.
	}
	size := min(now.plain-h.copied, int64(len(batch))+catchUpBytes)
	if err := h.pack(io.NewSectionReader(h.plain, h.copied, size), size); err != nil {
		return err
	}
	if h.copied += size; h.copied < now.plain {
		return nil
	}
	return h.takeOver(now)
}

// pack adds a member to the packed file.
func (h *History) pack(text io.Reader, size int64) error {
	if size == 0 {
		return nil
	}
	h.member.Reset()
	h.zipper.Reset(&h.member)
	if _, err := io.Copy(h.zipper, text); err != nil {
		return err
	} else if err := h.zipper.Close(); err != nil {
		return err
	}
	n, err := h.packed.Write(h.member.Bytes())
	h.packedSize += int64(n)
	return err
}

// takeOver changes the format first, since a run of the packed format may have either file.
func (h *History) takeOver(now *progress) error {
	var m Manifest
	path := filepath.Join(h.dir, ManifestFile)
	if err := readJSON(path, &m); err != nil {
		return err
	}
	m.Format = LongFormat
	if err := writeJSON(path, &m); err != nil {
		return err
	} else if err := os.Rename(h.partial(), filepath.Join(h.dir, PackedFile)); err != nil {
		return err
	}
	now.packedFrom, now.packedTo = h.packedSize, h.packedSize
	return errors.Join(h.plain.Close(), os.Remove(h.plain.Name()))
}

// Close saves the rest, and finishes compressing a long history. It may be called again.
func (h *History) Close() error {
	for {
		err := h.Flush()
		if h.disk.Lock(); err != nil || h.packed == nil || h.saved.packedTo > 0 {
			break
		}
		h.disk.Unlock()
	}
	defer h.disk.Unlock()
	now := h.saved
	if now.closed {
		return now.err
	}
	if now.closed = true; now.packedTo == 0 {
		now.err = cmp.Or(now.err, h.plain.Close(), os.RemoveAll(h.partial()))
	}
	if h.packed != nil {
		now.err = cmp.Or(now.err, h.packed.Close())
	}
	h.publish(now)
	return now.err
}

// Follow returns the history's text, as it reaches the disk. It must be called
// before the first Write. Its reads wait for more until the history is closed.
func (h *History) Follow() io.ReadCloser {
	f := &follower{h: h}
	f.file, f.err = os.Open(h.plain.Name())
	return f
}

// A follower reads the plain file, and then the packed one from where that ends.
type follower struct {
	h      *History
	file   *os.File
	offset int64
	err    error
	packed bool
	text   io.Reader // of the packed file
}

func (f *follower) Read(p []byte) (n int, err error) {
	if !f.packed {
		if n, err = f.readFile(p); !errors.Is(err, errTakenOver) {
			return n, err
		}
		f.packed, _ = true, f.file.Close()
		f.file, f.err = os.Open(filepath.Join(f.h.dir, PackedFile))
	}
	if f.text == nil {
		if f.text, f.err = gzip.NewReader(readerFunc(f.readFile)); f.err != nil {
			f.text = nil
			return 0, f.err
		}
	}
	return f.text.Read(p)
}

var errTakenOver = errors.New("the packed file has taken over")

func (f *follower) readFile(p []byte) (int, error) {
	if f.err != nil {
		return 0, f.err
	}
	end, err := f.await()
	if err != nil {
		return 0, err
	}
	n, err := f.file.ReadAt(p[:min(int64(len(p)), end-f.offset)], f.offset)
	if f.offset += int64(n); errors.Is(err, io.EOF) { // Somebody has cut the file.
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// await returns the end of the current file, once that lies ahead.
func (f *follower) await() (end int64, err error) {
	f.h.mu.Lock()
	defer f.h.mu.Unlock()
	for ; ; f.h.changed.Wait() {
		now := f.h.saved
		if end = now.plain; f.packed {
			end = now.packedTo
		}
		switch {
		case now.err != nil:
			return 0, now.err
		case f.offset < end:
			return end, nil
		case !f.packed && now.packedTo > 0:
			f.offset = now.packedFrom
			return 0, errTakenOver
		case now.closed:
			return 0, io.EOF
		}
	}
}

func (f *follower) Close() error { return f.file.Close() }

type readerFunc func([]byte) (int, error)

func (read readerFunc) Read(p []byte) (int, error) { return read(p) }
