package history

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestReadingAheadChangesNothing(t *testing.T) {
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 1))
		lines := strings.SplitAfter(randomHistory(random, 14_000, seed%2 == 0), "\n")
		for range 200 { // Some lines look like the start of an event and are not, and some events start within a line.
			i := random.IntN(len(lines) - 1)
			lines[i] = []string{
				strings.Replace(lines[i], " :process", " :note\n{:index 1 :type :ok}\n :process", 1),
				strings.Replace(lines[i], " :process", fmt.Sprintf(" :note %q :process", strings.Repeat("x", 5000)), 1),
				strings.TrimSuffix(lines[i], "\n"), "#_\n{:index 1}\n" + lines[i], "{\"process\":\"nemesis\"}\n" + lines[i],
			}[random.IntN(5)]
		}
		text := strings.Join(lines, "") + []string{"", "{:index", "{:index 3}\n", "}"}[seed/2]
		reader := Reader{Keys: Keys(1 + (seed+1)%2)}
		plain := newBuilder(reader)
		failure := readData(newFramer(strings.NewReader(text), plain.buffer[:0]), plain)
		a, err := reader.Archive(t.Context(), strings.NewReader(text), Shelving{Hold: 1000, Outline: true})
		if seed >= 4 {
			if want := fmt.Sprintf("line %d: %v", strings.Count(strings.TrimSuffix(text, "\n"), "\n")+1, failure); err == nil || err.Error() != want {
				t.Errorf("seed %d: got %v, want %s", seed, err, want)
			}
			continue
		} else if err != nil || len(text) < aheadAfter+3*chunkBytes {
			t.Fatalf("seed %d: %v in %d bytes", seed, err, len(text))
		}
		if got, _ := a.Whole(); !slices.Equal(each(got, told), each(plain.h, told)) || (a.CutOff != 0) != (failure != nil) {
			t.Errorf("seed %d: the histories differ", seed)
		}
	}
}
