package judgement

import (
	"regexp"
	"strings"
)

// padding is what workloads fill their values up with.
var padding = regexp.MustCompile(`x{8,}`)

// Brief shortens a value to about so many bytes, for a sentence. It cuts out the
// padding and then the middle, since the end of a long list says the most.
func Brief(text string, most int) string {
	if text = padding.ReplaceAllLiteralString(text, "x…"); len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most/3]+"…"+text[len(text)-most*2/3:], "")
}
