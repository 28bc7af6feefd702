package history

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
)

func TestTransactionsInEveryFormat(t *testing.T) {
	for format, text := range map[string]string{
		"EDN": `{:type :invoke, :process 0, :f :txn, :value [[:append 1 2] [:r 1 nil]]}
			{:type :ok, :process 0, :f :txn, :value [[:append 1 2] [:r 1 [7 2]]]}`,
		"EDN with lists and no f": `{:type :invoke :process 0 :value ((:append 1 2) (:r 1 nil))}
			#jepsen.history.Op{:type :ok :process 0 :value ((:append 1 2) (:r 1 (7 2N)))}`,
		"JSON": `[{"type":"invoke","process":0,"value":[["append",1,2],["r",1,null]]},
			{"type":"ok","process":0,"value":[["append",1,2],["r",1,[7,2]]]}]`,
		"log": "0 :invoke :txn [[:append 1 2] [:r 1 nil]]\n0 :ok :txn [[:append 1 2] [:r 1 [7 2]]]\n",
	} {
		h, err := Parse(text)
		if err != nil {
			t.Fatalf("%s: %v", format, err)
		}
		op := h.Op(0)
		steps, ok := op.Steps()
		if !ok || h.Keyed() || op.F() != "txn" || len(steps) != 2 || steps[0].Kind != AppendStep || steps[1].Kind != ReadStep {
			t.Fatalf("%s: got the steps %v", format, steps)
		}
		list, _ := h.List(steps[1].Value)
		got := strings.NewReplacer(":", "", `"`, "").Replace(fmt.Sprint(op.Input(), op.Output(), h.Value(steps[1].Value), list[1] == steps[0].Value))
		if want := "[[append 1 2] [r 1 nil]] [[append 1 2] [r 1 [7 2]]] [7 2] true"; got != want {
			t.Errorf("%s: got %s, want %s", format, got, want)
		}
		outer, _ := op.Output().Elements()
		if parts, _ := outer[0].Elements(); parts[1] != h.Value(steps[1].Key) {
			t.Errorf("%s: a key within the output is not equal to itself", format)
		}
	}
}

func TestReadsKeepTheirListsAlthoughTheyShareThem(t *testing.T) {
	reads := []string{"[1 2]", "[1]", "[1 2 3]", "[1 3]", "[]", "[1 2 3 4]", "[[1] 2]", "[[1] 2 3]"}
	var text strings.Builder
	for _, read := range reads {
		fmt.Fprintf(&text, "0 :invoke :txn [[:r :x nil]]\n0 :ok :txn [[:r :x %s]]\n", read)
	}
	h, err := Parse(text.String())
	if err != nil {
		t.Fatal(err)
	}
	for i, op := range h.All() {
		if steps, _ := op.Steps(); h.Value(steps[0].Value).String() != reads[i] {
			t.Errorf("%s became %s", reads[i], h.Value(steps[0].Value))
		}
	}
}

func TestBadTransactions(t *testing.T) {
	const differs = "line 2: the transaction completes with"
	for second, want := range map[string]string{
		"0 :ok :txn [[:append 1 3] [:r 1 [3]]]": differs,
		"0 :ok :txn [[:append 1 2] [:r 2 nil]]": differs,
		"0 :ok :txn [[:w 1 2] [:r 1 nil]]":      differs,
		"0 :ok :txn [[:append 1 2]]":            differs,
		"0 :ok :txn nil":                        differs,
		"1 :invoke :txn [[:r 1]]":               "line 2: a transaction is a list of [f key value] steps",
	} {
		if _, err := Parse("0 :invoke :txn [[:append 1 2] [:r 1 nil]]\n" + second + "\n"); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", second, err, want)
		}
	}
}

// FuzzPlain holds the quick parser to the framer's and the full parsers' reading.
func FuzzPlain(f *testing.F) {
	for _, seed := range []string{
		`{:index 1, :type :ok, :process 0, :f :txn, :value [[:append 1 -2] [:r "k\"" [1 22 nil]]]} `,
		`{:value [1N 2.5 007 nil1 1234567890123456789]}`, `{:value [1;]` + "\n]}", `{:value :a\b}`, `{:f :a :F :b}`, `{: 1}`, `{:value[]}`,
		`{"index":123456789012, "f" : "a\"b","value":[1, [-2,null],1.5,{"a":true}],"other":[NaN] }`, `{"value":[1,]}`, `{"value":[1 2]}`,
		`{"value":[,1]}`, `{"f":1,}`, `{"f":1 "value":2}`, `{"f":nil}`, `{"f"::a}`, `{:f null}`, `{"f":1,"F":2}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		values := newTable()
		var quick, full rawEvent
		if len(text) == 0 {
			return
		}
		n := (&plainParser{values: values}).event(text, &quick)
		if n == 0 {
			return
		}
		in := newFramer(strings.NewReader(string(text)), make([]byte, 0, 16))
		event, err := in.balanced()
		if err != nil || len(event) != n {
			t.Fatalf("the event has %d bytes and not %d: %v", len(event), n, err)
		}
		parse := ednEvent
		if isJSON(event) {
			parse = jsonEvent
		}
		if err := parse(values, event, &full); err != nil || quick.present != full.present {
			t.Fatalf("the full parser finds the fields %b and not %b: %v", full.present, quick.present, err)
		}
		for i := range full.fields {
			if values.keep(quick.fields[i]) != values.keep(full.fields[i]) {
				t.Errorf("%s is %s and not %s", fieldNames[i], values.show(full.fields[i]), values.show(quick.fields[i]))
			}
		}
	})
}

// The scanners that read a word at a time must find an end at any place within it.
func TestWordsEndAnywhere(t *testing.T) {
	for length := 1; length <= 18; length++ {
		for after := range 256 {
			digits, rest := "908172635445362719"[:length], string([]byte{byte(after)})+`x"1234567`
			want, _ := strconv.ParseInt("-"+digits, 10, 64)
			if id, n := leadingInt([]byte("-" + digits + rest)); (after < '0' || after > '9') && (id != Integer(want).id || n != length+1) {
				t.Fatalf("-%s before %q is read as %d, of %d bytes", digits, rest, int64(id)>>2, n)
			}
			if text, _ := unquote([]byte(`"`+digits+rest), 0); after != '"' && string(text) != digits+rest[:2] {
				t.Fatalf("%s before %q is read as %q", digits, rest, text)
			}
		}
	}
}
