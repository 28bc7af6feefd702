package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestAHistoryLargerThanMemoryGetsTheSameVerdict(t *testing.T) {
	var text strings.Builder
	const writes = 150_000 // With their reads they fill 34 MB.
	for n := range writes {
		read := n
		if n == writes-7 {
			read -= 5000
		}
		for i, event := range []string{`invoke","f":"write","value":[%d,%[2]d]`, `ok","f":"write","value":[%d,%[2]d]`, `invoke","f":"read","value":[%[1]d,null]`, `ok","f":"read","value":[%d,%[3]d]`} {
			fmt.Fprintf(&text, `{"index":%[4]d,"process":0,"type":"`+strings.Replace(event, "[%d", "[%[1]d", 1)+"}\n", n%5000, n, read, 4*n+i)
		}
	}
	path := filepath.Join(t.TempDir(), "history.jsonl")
	if err := os.WriteFile(path, []byte(text.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	whole, _ := exec.Command("rift", "check", path).Output()
	inParts, _ := exec.Command("rift", "check", "--max-memory=24MB", path).Output()
	if !strings.Contains(string(whole), "invalid: stale read on key 4993") || string(inParts) != string(whole) {
		t.Errorf("in parts:\n%s\nwhole:\n%s", inParts, whole)
	}
}
