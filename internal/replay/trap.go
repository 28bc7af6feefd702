package replay

import (
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/nemesis"
)

// leftToChance reports whether a fault waits for whichever function or file the
// run happens on.
func (c *namer) leftToChance(f nemesis.Entry) bool {
	_, holds := f.When.Trap()
	return holds && (f.When.DrawsFunction() || c.BestEffort)
}

// armingLead is how long before its thread was held a pinned event is armed.
const armingLead = 50 * time.Millisecond

var (
	globSyntax = regexp.MustCompile(`[*?\[\\]`)
	// serial finds what numbers a file in a series: a word of hexadecimal digits
	// with a decimal one among them, or else any decimal digits.
	serial = regexp.MustCompile(`\b[0-9a-f]*[0-9][0-9a-f]*\b|[0-9]+`)
)

// pin has an event that was open to any function or file wait for the one that it met.
func pin(when *nemesis.Trigger, met trace.Trigger) {
	switch {
	case met.Function != "":
		when.Match = nemesis.Exactly(met.Function)
	case when.Event == nemesis.OnDisk && when.Files == "" && met.File != "":
		// The count was of all files, and the next run will number its own differently.
		when.Files, when.Count = serial.ReplaceAllString(globSyntax.ReplaceAllString(path.Base(met.File), `\$0`), "*"), 0
		if dir := path.Dir(met.File); dir != "." && strings.Trim(when.Files, "*") == "" {
			when.Files = serial.ReplaceAllString(globSyntax.ReplaceAllString(dir, `\$0`), "*") + "/*"
		}
	}
}
