package judgement

import (
	"strings"
	"testing"
)

func TestBrief(t *testing.T) {
	pad := strings.Repeat("x", 500)
	for text, want := range map[string]string{
		"17":                        "17",
		"17" + pad:                  "17x…",
		"17" + pad + "y" + pad:      "17x…yx…",
		"[1 2 3 4 5 6 7 8 9 10 11]": "[1 2 …8 9 10 11]",
		strings.Repeat("é", 20):     "éé…ééééé",
	} {
		if got := Brief(text, 15); got != want {
			t.Errorf("%.30s gives %q, want %q", text, got, want)
		}
	}
}
