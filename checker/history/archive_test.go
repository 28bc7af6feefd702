package history

import (
	"bytes"
	"fmt"
	"iter"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

// told returns all that an operation says, with the members of sets and maps in no order.
func told(op Op) string {
	letters := func(values ...Value) string { return string(slices.Sorted(slices.Values([]byte(fmt.Sprint(values))))) }
	saw, rejected := op.Saw()
	return fmt.Sprint(sketched(op), op.Invoked(), op.r.completed, rejected, op.Process(), op.Key().values.hash(op.r.key),
		op.Input().IsList(), letters(op.Input()), letters(op.Old()), letters(op.Output()), letters(saw))
}

// sketched returns what an outline keeps of an operation.
func sketched(op Op) string {
	done, completed := op.Completed()
	steps, isTxn := op.Steps()
	_, rejected := op.Saw()
	key, isNumber := op.Key().Int()
	if op.Key().IsNull() {
		key = op.Footprint().packed()
	} else if !isNumber {
		key = int64(op.values.hash(op.r.key))
	}
	return fmt.Sprintf("%q", fmt.Sprint(key, op.Key().IsNull(), op.F(), op.Node(), op.Group(), op.ErrorText(), op.Outcome(), op.Final(), op.IsRead(), op.IsCAS(), rejected, op.Invoked().Time, done.Time, completed,
		isTxn, slices.ContainsFunc(steps, func(s Step) bool { return s.Kind != ReadStep })))
}

func each(h *History, say func(Op) string) (all []string) {
	for _, op := range h.All() {
		all = append(all, say(op))
	}
	return all
}

// randomHistory has values of every kind, and operations that never complete.
func randomHistory(random *rand.Rand, events int, transactions bool) string {
	values := []string{"nil", "7", "-3", "-999999999999999999", "123456789012345678901", `"a b"`, `""`, ":k", "1.5", "[]", "[1 [2 nil]]", "#{1 :x}", `{:a 1 "b" [2]}`}
	value := func() string { return values[random.IntN(len(values))] }
	key := func() string {
		if random.IntN(5) == 0 {
			return value()
		}
		return fmt.Sprint(random.IntN(300))
	}
	var text strings.Builder
	open := map[int]string{}
	for index := range events {
		process := random.IntN(6) + index/50*3
		fmt.Fprintf(&text, `{:index %d :time %d :process %d :node "n%d" :group "g%d" `, 2*index, 1000*index, process, process%3, process%2)
		if rest, waits := open[process]; waits {
			fmt.Fprintf(&text, ":type %s %s}\n", []string{":ok", ":ok", `:fail :error "no"`, ":info"}[random.IntN(4)], rest)
			delete(open, process)
			continue
		}
		asked, answered := fmt.Sprintf(":f :write :value [%s %s]", key(), value()), ""
		switch k := random.IntN(3)*ShelfKeys + random.IntN(ShelfKeys+1); {
		case transactions:
			form := fmt.Sprintf(":f :txn :value [[:r %d %%s] [%s %d nil]]", k, []string{":r", ":append"}[random.IntN(2)], k+random.IntN(2))
			asked, answered = fmt.Sprintf(form, "nil"), fmt.Sprintf(form, []string{"[1]", `[1 "x"]`, `[1 "x" [3]]`, "[2]", "[]", "5"}[random.IntN(6)])
		case k%3 == 0:
			asked, answered = fmt.Sprintf(":f :read :final true :value [%d nil]", k), fmt.Sprintf(":f :read :value [%d %s]", k, value())
		case k%3 == 1:
			asked = fmt.Sprintf(":f :cas :saw %s :value [%s [%s %s]]", value(), key(), value(), value())
		}
		if open[process] = answered; answered == "" {
			open[process] = asked
		}
		fmt.Fprintf(&text, ":type :invoke %s}\n", asked)
	}
	return text.String()
}

func keysOf(op Op) (keys []string) {
	steps, isTxn := op.Steps()
	for _, s := range steps {
		keys = append(keys, Value{op.values, s.Key}.String())
	}
	if !isTxn {
		keys = append(keys, string(slices.Sorted(slices.Values([]byte(op.Key().String()))))+fmt.Sprint(op.values.hash(op.r.key)))
	}
	return keys
}

func TestAnArchiveGivesBackEveryOperation(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		events := 100 + random.IntN(400)
		if seed < 2 {
			events = 5 * blockSize
		}
		text, reader := randomHistory(random, events, seed%2 == 0), Reader{Keys: Keys(1 + (seed+1)%2)}
		want, err := reader.Read(t.Context(), strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		a, err := reader.Archive(t.Context(), strings.NewReader(text), Shelving{Hold: events/100 + random.IntN(20), Outline: true})
		if err != nil || !a.Long() || a.Len() != want.Len() {
			t.Fatalf("seed %d: %v", seed, err)
		}
		whole, err := a.Whole()
		if err != nil || !slices.Equal(each(whole, told), each(want, told)) || whole.Keyed() != want.Keyed() || whole.Transactional() != want.Transactional() {
			t.Fatalf("seed %d: the whole differs: %v", seed, err)
		}
		outline := a.Outline()
		if !slices.Equal(each(outline, sketched), each(want, sketched)) || sketched(outline.Op(a.Len()-1)) != sketched(want.Op(a.Len()-1)) {
			t.Fatalf("seed %d: the outline differs", seed)
		}
		from := random.Int64N(int64(events)) * 1000
		var between []string
		for op := range outline.Between(from, 2*from) {
			between = append(between, sketched(op))
		}
		if inside := slices.DeleteFunc(each(want, func(op Op) string {
			return map[bool]string{true: sketched(op)}[op.Invoked().Time >= from && op.Invoked().Time <= 2*from]
		}), func(s string) bool { return s == "" }); !slices.Equal(between, inside) {
			t.Fatalf("seed %d: %d operations lie between the times, not %d", seed, len(inside), len(between))
		}

		var inParts []string
		partOf := map[string]int{}
		for n, s := range a.Divide() {
			part, _ := a.Load(s)
			inParts = append(inParts, each(part, told)...)
			for _, op := range part.All() {
				for _, key := range keysOf(op) {
					if other, seen := partOf[key]; seen && other != n {
						t.Fatalf("seed %d: key %s is in two parts", seed, key)
					}
					partOf[key] = n
				}
			}
		}
		if !slices.Equal(slices.Sorted(slices.Values(inParts)), slices.Sorted(slices.Values(each(want, told)))) {
			t.Fatalf("seed %d: the parts do not add up to the whole", seed)
		}
	}
}

// A field that the encoder or the outline left out would be lost only in long runs.
func TestTheCodecKnowsEveryFieldOfARecord(t *testing.T) {
	if fields := reflect.TypeFor[record]().NumField(); fields != 17 {
		t.Errorf("a record has %d fields: add the new one to encoder.op, decoder.extent and the outline's class", fields)
	}
}

func TestAHistoryWhoseOrderIsInDoubtStaysInMemory(t *testing.T) {
	var text bytes.Buffer
	for _, at := range []int{5, 7, 1, 3} { // two logs, joined end to end
		fmt.Fprintf(&text, "{:type :invoke :process %d :time %d :f :read :value [1 nil]}\n{:type :ok :process %[1]d :time %[3]d :f :read :value [1 nil]}\n", at/4, at*10, at*10+1)
	}
	a, err := Reader{}.Archive(t.Context(), &text, Shelving{Hold: 1})
	if err != nil || a.Long() || !a.ByTime {
		t.Errorf("got %+v, %v", a, err)
	}
}

func TestAWatcherSeesAnOpenOperationAsInfo(t *testing.T) {
	const text = `{:index 0 :type :invoke :process 0 :f :write :value [1 5]}
{:index 1 :type :invoke :process 1 :f :read :value [1 nil]}
{:index 2 :type :ok :process 1 :f :read :value [1 5]}
{:index 3 :type :fail :process 0 :f :write :value [1 5]}
`
	var seen []string
	watch := func(changed iter.Seq2[*History, error]) time.Duration {
		for h, err := range changed {
			if err != nil {
				t.Error(err)
			}
			seen = append(seen, strings.Join(each(h, func(op Op) string { return op.Outcome().String() }), " "))
		}
		return 0
	}
	if _, err := (Reader{Keys: TupleKeys}).Archive(t.Context(), strings.NewReader(text), Shelving{Watch: watch}); err != nil || !slices.Equal(seen, []string{"info ok", "fail ok"}) {
		t.Errorf("got %q, %v", seen, err)
	}
}

func TestAnOutlineCountsWhatItLeavesOut(t *testing.T) {
	var text []byte
	for i := range int64(5 * blockSize) {
		e := Event{Index: 2 * i, Time: 10 * i, Type: Invoke, Process: int(i), F: []string{"read", "write"}[i%2], Keyed: true, Key: i % 100}
		text = e.AppendJSON(text)
		e.Index, e.Time, e.Type = e.Index+1, e.Time+5, []Type{Fail, Info, OK}[min(i%7, 2)]
		text = e.AppendJSON(text)
	}
	a, err := Reader{Keys: TupleKeys}.Archive(t.Context(), strings.NewReader(string(text)), Shelving{Hold: 1000, Outline: true})
	if err != nil {
		t.Fatal(err)
	}
	whole, _ := a.Whole()
	const from, to = 100, 40*blockSize - 7
	count := func(h *History) (counts [2][Info + 1]int, steps int) {
		for op, n := range h.Counted(from, to) {
			if done, _ := op.Completed(); op.Invoked().Time >= from && done.Time <= to {
				counts[slices.Index([]string{"read", "write"}, op.F())][op.Outcome()] += n
			}
			steps++
		}
		return counts, steps
	}
	got, fewer := count(a.Outline())
	if want, all := count(whole); got != want || all != whole.Len() || fewer >= all {
		t.Errorf("got %v in %d steps, want %v in under %d", got, fewer, want, all)
	}
}
