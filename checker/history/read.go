package history

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Input past these limits is refused.
const (
	MaxEventBytes = 64 << 20  // the size of one event, or of one log line
	MaxGapBytes   = 256 << 20 // text in a row that holds no part of an operation
	MaxDepth      = 64        // the nesting of brackets and tags within one event
)

// ErrTooLarge is the error of a history that does not fit [Reader.MaxMemory].
var ErrTooLarge = errors.New("the history does not fit in the memory limit")

// A LineError says which line of the input is at fault.
type LineError struct {
	Line int
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }

func (e *LineError) Unwrap() error { return e.Err }

// A Reader reads histories in any of the formats, gzipped or not. The zero
// Reader is ready to use.
type Reader struct {
	Keys      Keys  // how to take a value that is a list of two
	Order     Order // whether the lines or the times give the order of events
	MaxMemory int64 // bytes that the History may fill; 0 for no bound
}

// Read reads a history with the zero [Reader].
func Read(r io.Reader) (*History, error) { return Reader{}.Read(context.Background(), r) }

// Parse reads a history from a string with the zero [Reader].
func Parse(text string) (*History, error) { return Read(strings.NewReader(text)) }

// ReadFile reads the history in a file with the zero [Reader].
func ReadFile(path string) (*History, error) { return Reader{}.ReadFile(context.Background(), path) }

// ReadFile reads the history in a file. Its errors name the file.
func (rd Reader) ReadFile(ctx context.Context, path string) (*History, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	h, err := rd.Read(ctx, f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return h, nil
}

// Read reads r to its end. A fault in the input is a [*LineError]. After an
// error, a read of r may still be under way.
func (rd Reader) Read(ctx context.Context, r io.Reader) (*History, error) {
	b := newBuilder(rd)
	defer b.release()
	return b.read(ctx, r)
}

func (b *builder) read(ctx context.Context, r io.Reader) (*History, error) {
	text, err := plainText(r)
	if err != nil {
		return nil, err
	}
	// A history that is being written must be taken as it comes, and the store needs the cores.
	if b.shelver == nil || b.shelver.Watch == nil {
		b.ahead = &lookahead{ctx: ctx, r: text}
		defer b.ahead.stop()
		text = b.ahead
	}
	in := newFramer(&watchedReader{ctx: ctx, r: text, b: b}, b.buffer[:0])
	first, err := in.skipSpace()
	switch {
	case errors.Is(err, io.EOF):
		return nil, &LineError{1, errors.New("the history is empty")}
	case err != nil:
	case in.startsData(first):
		err = readData(in, b)
	default:
		err = readLog(in, b)
	}
	if errors.Is(err, errCutOff) {
		b.h.CutOff, err = in.line, nil
		if b.events == 0 {
			err = errors.New("the input ends before its first event does")
		}
	}
	if err != nil {
		return nil, &LineError{in.line, err}
	}
	return b.finish()
}

// plainText undoes gzip and a byte-order mark.
func plainText(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(r, 16) // The framer has a buffer of its own.
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(bufio.NewReader(buffered))
		if err != nil {
			return nil, fmt.Errorf("reading gzip: %w", err)
		}
		buffered = bufio.NewReaderSize(unzipped, 16)
	}
	// The transformer copies 4 KiB at a time, so text with no mark goes around it.
	first, err := buffered.Peek(1)
	if err == nil && first[0] < 0xef {
		return buffered, nil
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, &LineError{1, err}
	}
	return transform.NewReader(buffered, unicode.BOMOverride(transform.Nop)), nil
}

// A watchedReader ends a stream that goes on with no operation in it, which no
// limit on memory would, and any stream once the context is done.
type watchedReader struct {
	ctx   context.Context
	r     io.Reader
	b     *builder
	taken int // what b had taken when idle was 0
	idle  int
}

func (w *watchedReader) Read(p []byte) (int, error) {
	if w.taken != w.b.taken {
		w.taken, w.idle = w.b.taken, 0
	}
	if w.idle > MaxGapBytes {
		return 0, errNoOperation
	}
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := w.r.Read(p)
	w.idle += n
	return n, err
}

// readData reads JSON or EDN: events one after another, or in one list.
func readData(in *framer, b *builder) error {
	plain := &plainParser{values: b.values}
	for {
		e, err := readEvent(in, plain, b)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = b.add(e)
		}
		if err != nil {
			return err
		}
		if b.shelver != nil {
			b.shelver.afterEvent()
		}
	}
}

func readEvent(in *framer, plain *plainParser, b *builder) (*rawEvent, error) {
	if err := in.nextEvent(); err != nil {
		return nil, err
	}
	if b.ahead != nil && b.ahead.event(in, b) {
		return &b.event, nil
	}
	if n := plain.event(in.peek(1), b.start(in.line)); n > 0 {
		in.pass(n)
		return &b.event, nil
	}
	text, err := in.balanced()
	if err == nil {
		err = b.afford(parsedSize(text))
	}
	if err != nil {
		return nil, err
	}
	e := b.start(in.line)
	if isJSON(text) {
		return e, jsonEvent(b.values, text, e)
	}
	return e, ednEvent(b.values, text, e)
}

// The memory for parsing an event up to this length is not worth counting.
const shortEvent = 4 << 10

// parsedSize estimates the memory that parsing an event takes.
func parsedSize(event []byte) int64 {
	if len(event) <= shortEvent {
		return 0
	}
	return 128 * int64(max(bytes.Count(event, []byte(",")), bytes.Count(event, []byte(" "))))
}

// parseValue reads one value in JSON or, failing that, in EDN.
func parseValue(values *table, text string) (ID, error) {
	json := jsonParser{values: values, text: []byte(strings.TrimSpace(text))}
	if id, err := json.value(); err == nil && json.pos == len(json.text) {
		return id, nil
	}
	p := ednParser{values: values, text: []byte(text)}
	id, err := p.value()
	if kind, atom := values.entry(id); err == nil && (p.more() || (kind == kindAtom && atom[0] != ':')) {
		err = fmt.Errorf("%q is not one JSON or EDN value; put a string in double quotes", text)
	}
	return id, err
}
