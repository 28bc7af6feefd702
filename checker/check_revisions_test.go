package checker

import (
	"strings"
	"testing"

	"github.com/rift-harness/rift/checker/trace"
)

func TestRevisions(t *testing.T) {
	const (
		puts     = `1 write [0,"a","1"] 2; 1 write [2,"b","2"] 3; `
		deleted  = puts + `1 delete [3,"a"] [4,1]; 1 write [4,"b","3"] 5; `
		end      = `9 final 5 [5,["b",5,"3"]]`
		lateDel  = `2 invoke delete [3,"a"]; 2 info delete [3,"a"]; `
		latePut  = `2 invoke write [3,"a","7"]; 2 info write [3,"a","7"]; `
		watchAll = `3 watch 0 [["a",2,"1"],["b",3,"2"],3,["a",4,null],["b",5,"3"],5]; `
	)
	testTwins(t, Revisions, true, []twin{
		{"a delete removes only what is there", puts + `1 delete [3,"c"] [3,0]; 9 final 3 [4,["a",2,"1"],["b",3,"2"]]`,
			`"c"] [3,0]`, `"c"] [4,1]`, Invalid, "unwritten change: a delete"},
		{"a read is as new as what was known", deleted + `2 read 5 [5,["b",5,"3"]]; ` + end,
			`2 read 5 [5,["b",5,"3"]]`, `2 read 5 [4,["b",3,"2"]]`, Invalid, "stale read: a read of range 0 on n2"},
		{"a late write excuses no stale read", puts + latePut + `1 write [3,"a","8"] 5; 9 final 5 [6,["a",6,"7"],["b",3,"2"]]`,
			`[6,["a",6,"7"]`, `[4,["a",4,"7"]`, Invalid, "stale read"},
		{"a late write comes after what it knew", `1 write [0,"b","2"] 3; ` + latePut + `9 final 3 [4,["a",4,"7"],["b",3,"2"]]`,
			`["a",4,"7"]`, `["a",2,"7"]`, Invalid, "fallen revision"},
		{"a write takes a new revision", deleted + end, `[4,"b","3"] 5`, `[5,"b","3"] 5`, Invalid, "fallen revision"},
		{"a delete of nothing takes none", deleted + `1 delete [5,"a"] [5,0]; ` + end, `[5,0]`, `[4,0]`, Invalid, "fallen revision"},
		{"a delete finds what is there", deleted + `1 delete [5,"a"] [5,0]; ` + end, `[5,"a"]`, `[5,"b"]`, Invalid, "did not find b = 3"},
		{"a deleted key stays away", deleted + end, `[5,["b"`, `[5,["a",2,"1"],["b"`, Invalid, "in spite of the delete of a"},
		{"a read is of one revision", deleted + `2 read 0 [4,["b",3,"2"]]; ` + end, `[4,["b",3,"2"]]`, `[4,["b",5,"3"]]`, Invalid, "had no place for"},
		{"a write has one revision", deleted + end, `9 final 5 [5,["b",5`, `9 final 5 [6,["b",6`, Invalid, "conflicting revisions"},
		{"a revision has one write", puts + latePut + `9 final 3 [4,["a",4,"7"],["b",3,"2"]]`, `["a",4,"7"]`, `["a",3,"7"]`, Invalid, "conflicting revisions"},
		{"a failed write is not seen", puts + latePut + `9 final 3 [4,["a",4,"7"],["b",3,"2"]]`, "2 info", "2 fail", Invalid, "unwritten change"},
		{"only a delete removes a key", puts + lateDel + `9 final 3 [4,["b",3,"2"]]`, "2 info", "2 fail", Invalid, "no delete can have removed"},
		{"one delete removes one put", puts + lateDel + `1 read 3 [4,["b",3,"2"]]; 1 write [4,"a","3"] 5; 9 final 5 [6,["a",5,"3"],["b",3,"2"]]`,
			`["a",5,"3"],`, "", Invalid, "did not find a = 3"},
		{"a watcher sees only deletes that were sent", puts + lateDel + `3 watch 3 [["a",4,null]]; 9 final 4 [4,["b",3,"2"]]`,
			"2 info", "2 fail", Invalid, "no delete can have made"},
		{"a watcher gets each put", deleted + watchAll + end, `0 [["a",2,"1"],`, `0 [`, Invalid, "missed put"},
		{"a watcher gets each delete", deleted + watchAll + end, `["a",4,null],`, "", Invalid, "missed delete"},
		{"progress follows the changes", deleted + watchAll + end, `,3,["a",4`, `,4,["a",4`, Invalid, "early progress"},
		{"a watcher resumes where it stood", deleted + `3 watch 3 [2,["a",4,null]]; ` + end, "3 watch 3", "3 watch 4", Invalid, "rewound watch"},
		{"watchers see something", deleted + `3 watch 3 [["a",4,null]]; ` + end, `[["a",4,null]]`, "[]", Unknown, "no watcher saw"},
		{"the range is read at the end", deleted + end, "final", "read", Unknown, "no final read"},
	})
}

func TestAStoreThatIsOnlyEventualMayReadStaleRevisions(t *testing.T) {
	h := parse(t, true, `1 write [0,"a","1"] 2; 2 read 2 [1]; 9 final 2 [2,["a",2,"1"]]`)
	for eventual, want := range map[bool]Verdict{true: Valid, false: Invalid} {
		if r := judge(t, revisions{}, &Run{Timeline: &Timeline{Setup: Setup{Eventual: eventual}}, History: h}); r.Verdict != want {
			t.Errorf("eventual %t: %v, %s", eventual, r.Verdict, r.Summary)
		}
	}
}

func TestDigests(t *testing.T) {
	first := trace.Digest{Revision: 9, Compacted: 4, Sum: "aa"}
	for _, test := range []struct {
		second  trace.Digest
		verdict Verdict
		says    string
	}{
		{first, Valid, "the digests of 2 nodes are equal"},
		{trace.Digest{Revision: 9, Compacted: 4, Sum: "bb"}, Invalid, `n2 has "bb" and n1 has "aa"`},
		{trace.Digest{Revision: 8, Compacted: 4, Sum: "aa"}, Invalid, "n2 ends at revision 8, and n1 at 9"},
		{trace.Digest{Revision: 9, Compacted: 5, Sum: "bb"}, Valid, "not all digests were compared"},
	} {
		run := &Timeline{Events: []trace.Event{
			{Type: trace.Digested, Nodes: []string{"n1"}, Digest: first}, {Type: trace.Digested, Nodes: []string{"n2"}, Digest: test.second},
		}}
		if r := run.compareDigests(Result{Verdict: Valid}); r.Verdict != test.verdict || !strings.Contains(r.Summary, test.says) {
			t.Errorf("%+v: %v, %s", test.second, r.Verdict, r.Summary)
		}
	}
}
