package rundir

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/scenario"
)

// onDisk returns the text of the history as an ordinary tool would read it.
func onDisk(t *testing.T, dir string) (text []byte, packed bool) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, HistoryFile))
	data, missing := os.ReadFile(filepath.Join(dir, PackedFile))
	if (err == nil) == (missing == nil) {
		t.Fatalf("there should be just one history: %v, %v", err, missing)
	} else if err == nil {
		return text, false
	}
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		text, err = io.ReadAll(r)
	}
	if err != nil {
		t.Fatal(err)
	}
	return text, true
}

func TestALongHistoryIsPackedAsItGoes(t *testing.T) {
	for _, batches := range []int{1, 23, 32} { // It stays plain, ends while it is being packed, and goes on after that.
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, HistoryFile), nil, 0o666); err != nil || writeJSON(filepath.Join(dir, ManifestFile), &Manifest{Format: Format}) != nil {
			t.Fatal(err)
		}
		h, _ := newHistory(dir)
		h.packAbove = 3 << 20
		follower, followed := h.Follow(), make(chan []byte)
		go func() {
			text, _ := io.ReadAll(follower)
			followed <- text
		}()
		var want []byte
		const ops = 1100
		for n := range batches * ops {
			text := fmt.Appendf(nil, `{"index":%d,"type":"invoke","process":0,"f":"write","value":[1,1]}`+"\n"+`{"index":%d,"type":"ok","process":0,"f":"write","value":[1,1]}`+"\n", 2*n, 2*n+1)
			want = append(want, text...)
			if _, _ = h.Write(text); n%(3*ops) == 0 {
				if err := h.Flush(); err != nil {
					t.Fatal(err)
				}
				h.disk.Lock() // A save in the background could take the plain file away meanwhile.
				got, _ := onDisk(t, dir)
				if h.disk.Unlock(); !bytes.Equal(got, want) {
					t.Fatalf("a kill would leave %d of %d bytes", len(got), len(want))
				}
			}
		}
		if err := h.Close(); err != nil {
			t.Fatal(err)
		}
		run := &Run{Dir: dir, Variant: &scenario.Variant{}}
		got, packed := onDisk(t, dir)
		if err := readJSON(filepath.Join(dir, ManifestFile), &run.Manifest); err != nil || packed != (len(want) > 3<<20) || packed != (run.Format == LongFormat) ||
			!bytes.Equal(got, want) || !bytes.Equal(<-followed, want) || (packed && h.Size() > int64(len(want))/10) {
			t.Fatalf("%d bytes in format %d, of %d: %v", h.Size(), run.Format, len(want), err)
		}
		if follower.Close(); !packed {
			continue
		}

		// A kill may cut the last write short. A run that finished has no such excuse.
		if err := os.Truncate(filepath.Join(dir, PackedFile), h.Size()-200); err != nil {
			t.Fatal(err)
		}
		if a, err := (Reader{}).readFile(t.Context(), run, PackedFile, false, false); err != nil || a.Len() >= batches*ops || a.Len() < (batches-5)*ops {
			t.Errorf("a history that was cut short: %v", err)
		}
		run.Events = []trace.Event{{Type: trace.Finished}}
		if _, err := (Reader{}).readFile(t.Context(), run, PackedFile, false, false); err == nil {
			t.Error("a damaged history was taken for a whole one")
		}
	}
}
