package checker

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rift-harness/rift/checker/history"
)

// parse reads steps that are separated by semicolons. A step is
// "process type f value", or "process f input output" for an operation that
// succeeds before the next step. Values are JSON, and "final" is a final read.
func parse(t *testing.T, keyed bool, script string) *history.History {
	t.Helper()
	var lines strings.Builder
	event := func(process, kind, f, value string) {
		if keyed {
			value = "[0," + value + "]"
		}
		fmt.Fprintf(&lines, `{"process":%s,"node":"n%[1]s","type":%q,"f":%q,"value":%s,"final":%t}`+"\n",
			process, kind, strings.Replace(f, "final", "read", 1), value, f == "final")
	}
	for step := range strings.SplitSeq(script, ";") {
		switch w := strings.Fields(step); w[1] {
		case "invoke", "ok", "fail", "info":
			event(w[0], w[1], w[2], w[3])
		default:
			event(w[0], "invoke", w[1], w[2])
			event(w[0], "ok", w[1], w[len(w)-1])
		}
	}
	path := filepath.Join(t.TempDir(), "history.jsonl")
	if err := os.WriteFile(path, []byte(lines.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	var reader history.Reader
	if keyed {
		reader.Keys = history.TupleKeys
	}
	h, err := reader.ReadFile(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

// A twin is a valid history, and the one edit that spoils it.
type twin struct {
	name, good, old, new string
	verdict              Verdict
	says                 string
}

func testTwins(t *testing.T, name Name, keyed bool, twins []twin) {
	check := func(h *history.History) Result {
		return judge(t, name.Kind().Defaults(), &Run{Timeline: &Timeline{}, History: h})
	}
	for _, test := range twins {
		t.Run(test.name, func(t *testing.T) {
			if r := check(parse(t, keyed, test.good)); r.Verdict != Valid {
				t.Errorf("the good history is %v: %s", r.Verdict, r.Summary)
			}
			r := check(parse(t, keyed, strings.Replace(test.good, test.old, test.new, 1)))
			if r.Verdict != test.verdict || !strings.Contains(fmt.Sprint(r.Findings), test.says) {
				t.Errorf("its twin is %v, want %v with %q: %v", r.Verdict, test.verdict, test.says, r.Findings)
			}
		})
	}
}

func TestLock(t *testing.T) {
	const (
		first  = "1 acquire 1 10; 1 read null; 1 write 1; 1 release 1;"
		second = "2 acquire 2 20; 2 read null 1; "
		third  = "3 acquire 3 30; 3 read null 1; 3 write 3"
	)
	testTwins(t, Lock, true, []twin{
		{"an old holder is fenced off", first + second + third + "; 2 invoke write 2; 2 fail write 2",
			"2 fail", "2 ok", Invalid, "two holders of lock 0 at once: holder 2"},
		{"the new holder has yet to write", first + second + "2 write 2; 3 acquire 3 30",
			"2 write 2; 3 acquire 3 30", "3 acquire 3 30; 2 write 2", Invalid, "two holders"},
		{"a write is answered after the next grant", first + second + "2 invoke write 2; 3 acquire 3 30; 2 ok write 2; 3 read null 2; 3 write 3",
			"3 read null 2", "3 read null 1", Invalid, "an update was lost"},
		{"a write that timed out counts once it is seen", first + second + "2 invoke write 2; 2 info write 2; " + third + "; 4 final null 3",
			"final null 3", "final null 2", Invalid, "both read 1"},
		{"grants overlap", first + "2 invoke acquire 2; 3 invoke acquire 3; 3 ok acquire 30; 2 ok acquire 20; 2 read null 1; 3 read null 1; 3 write 3",
			"3 write 3", "3 write 3; 2 write 2", Invalid, "two holders"},
		{"tokens rise", first + second + "2 write 2", "2 20", "2 10", Invalid, "did not rise"},
		{"no tokens", "1 acquire 1 0; 1 read null; 1 write 1; 2 acquire 2 0; 2 read null 1; 2 write 2",
			"read null 1", "read null 7", Invalid, "no write can have put there"},
		{"a refused write stays unseen", first + second + third + "; 2 invoke write 2; 2 fail write 2; 4 final null 3",
			"final null 3", "final null 2", Invalid, "no write can have put there"},
		{"a lock must change hands", first + second + "2 write 2", "2 write 2", "2 release 2", Unknown, "no lock passed"},
	})
}

func TestWatch(t *testing.T) {
	const (
		adds = "1 add 1; 1 add 2; 1 add 3; "
		all  = `8 read null ["5:1","6:2"]; 8 read null ["9:3"]`
		both = adds + all + `; 9 read null ["5:1"]; 9 read null ["6:2","9:3"]`
	)
	testTwins(t, Watch, false, []twin{
		{"once", both, `["6:2","9:3"]`, `["5:1","6:2","9:3"]`, Invalid, "after revision 5 it was sent revision 5"},
		{"in order", both, `["6:2","9:3"]`, `["9:3","6:2"]`, Invalid, "went back in time"},
		{"applied twice", adds + all, `"9:3"`, `"9:3","10:2"`, Invalid, "again, as revision 10"},
		{"one change to a revision", both, `9 read null ["5:1"]`, `1 add 4; 9 read null ["5:4"]`, Invalid, "at the revision of"},
		{"skipped by one", both, `["6:2","9:3"]`, `["9:3"]`, Invalid, "watcher 9 on n9 never saw element 2"},
		{"skipped by all", adds + all, `,"6:2"`, "", Invalid, "never saw element 2"},
		{"an add that timed out need not happen", `1 invoke add 1; 1 info add 1; 2 add 2; 8 read null ["6:2"]`,
			`"6:2"]`, `"6:2"]; 9 read null ["5:1","6:2"]`, Invalid, "watcher 8 on n8 never saw element 1"},
		{"a failed add", `1 invoke add 1; 1 info add 1; 8 read null ["5:1"]`, "info", "fail", Invalid, "no add can have"},
		{"from the future", `1 add 1; 8 read null ["5:1"]`, `1 add 1; 8 read null ["5:1"]`, `8 read null ["5:1"]; 1 add 1`, Invalid, "no add can have"},
		{"real time", `1 invoke add 1; 2 add 2; 1 ok add 1; 8 read null ["5:2","6:1"]`,
			"2 add 2; 1 ok add 1", "1 ok add 1; 2 add 2", Invalid, "out of order"},
		{"seen and then gone", adds + all + "; 1 final null [1,2,3]", "[1,2,3]", "[1,2]", Invalid, "no final read holds"},
		{"invented at the end", adds + all + "; 1 final null [1,2,3]", "[1,2,3]", "[1,2,3,4]", Invalid, "holds element 4"},
		{"compacted", adds + all + `; 9 read null 6; 9 read null ["9:3"]`, "null 6", "null 5", Invalid, "never saw element 2"},
		{"no revision", adds + all, "9:3", "0:3", Invalid, "has no revision"},
		{"behind", both, `["6:2","9:3"]`, `["6:2"]`, Unknown, "had yet to see element 3"},
		{"never opened", adds + all, all, all + "; 9 invoke read null; 9 fail read null", Unknown, "watcher 9 on n9 had yet to see"},
		{"no watcher", adds + all, all, "1 add 4", Unknown, "no watcher saw"},
	})
}
