package hunt

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/campaign"
	"github.com/rift-harness/rift/internal/rundir"
)

// This file names what went wrong in a run. One bug shows in many ways: a lost
// write is a stale read to one workload, and a cycle or a reused revision to
// another. So the deepest damage in a run stands for all that may follow from it.

// A logReader calls each with the lines of a node's log.
type logReader func(node string, each func(at time.Duration, text string)) error

const (
	writesLost = "acknowledged writes are lost"
	diverged   = "replicas end up different"
)

// signs returns the anomalies of a run, each once.
func signs(r *rundir.Result, t *checker.Timeline, logs logReader) (all []campaign.Sign) {
	byFamily := map[checker.Family][]campaign.Sign{}
	for _, check := range r.Surprises() {
		result, family := r.Checks[check], check.Kind().Family
		if result.Verdict != checker.Invalid {
			continue
		}
		findings := result.Findings
		if len(findings) == 0 {
			findings = []checker.Finding{{Text: result.Summary}}
		}
		for i, f := range findings {
			s := campaign.Sign{Check: check, Text: f.Text, At: max(0, f.To-t.Load.From)}
			if s.Name = name(check, result, f, logs); i == 0 {
				s.Text = result.Summary
			} else if !ofWatchers(s.Name) {
				continue
			}
			if family == checker.Consistency && check != checker.Converges && !ofWatchers(s.Name) && afterLoneRestart(t, check, f) {
				s.Name = writesLost
			}
			if s.Name == writesLost || s.Name == diverged || family != checker.Consistency && family != checker.Liveness {
				s.After = taker(t, f)
			}
			byFamily[family] = append(byFamily[family], s)
		}
	}
	for _, family := range checker.Families() {
		found := byFamily[family]
		for _, deepest := range []string{diverged, writesLost} {
			if i := slices.IndexFunc(found, func(s campaign.Sign) bool { return s.Name == deepest }); i >= 0 {
				return found[i : i+1]
			}
		}
		for _, s := range found {
			// Watchers have code of their own, so what they get wrong is another bug.
			if !slices.ContainsFunc(all, func(old campaign.Sign) bool {
				return old.Name == s.Name || !ofWatchers(old.Name) && !ofWatchers(s.Name)
			}) {
				all = append(all, s)
			}
		}
		if len(all) > 0 {
			break
		}
	}
	return all
}

// phrases gives one name to what several checks, or one check in several sentences, say.
var phrases = []struct {
	check checker.Name
	match *regexp.Regexp
	name  string
}{
	{checker.Converges, regexp.MustCompile(``), diverged},
	{checker.Durability, regexp.MustCompile(``), writesLost},
	{"", regexp.MustCompile(`^lost write`), writesLost},
	{checker.Linearizable, regexp.MustCompile(`^count out of bounds.*too low`), "stale read"},
	{checker.Watch, regexp.MustCompile(`which no final read holds`), writesLost},
	{"", regexp.MustCompile(`^rewound watch:|went back in time`), "a watcher is sent changes again"},
	{"", regexp.MustCompile(`^missed put:|never saw .* yet saw later`), "a watcher misses a write"},
	{"", regexp.MustCompile(`^missed delete:`), "a watcher misses a delete"},
	{"", regexp.MustCompile(`^early progress:`), "a watcher is told of progress too early"},
	{checker.Watch, regexp.MustCompile(`had yet to see`), "a watcher stops"},
	{checker.Watch, regexp.MustCompile(``), "changes have more than one order"},
	{checker.Terms, regexp.MustCompile(``), "a node raises its term in vain"},
	{checker.Elections, regexp.MustCompile(``), "a healthy leader is deposed"},
	{checker.Availability, regexp.MustCompile(`while other nodes took writes`), "a healthy node does not serve"},
	{checker.Availability, regexp.MustCompile(``), "writes stop though a quorum is healthy"},
	{checker.OneLeader, regexp.MustCompile(`went down`), "a node's term goes down"},
	{checker.OneLeader, regexp.MustCompile(``), "two nodes lead one term"},
}

func ofWatchers(name string) bool { return strings.HasPrefix(name, "a watcher ") }

// named matches a finding that starts with its anomaly, as in "stale read on key 3: …".
var named = regexp.MustCompile(`^([a-z][a-z -]{2,30}?)( on key [^:]*)?: `)

func name(check checker.Name, r checker.Result, f checker.Finding, logs logReader) string {
	if check == checker.Crashes {
		return crash(f, logs)
	}
	for _, p := range phrases {
		if cmp.Or(p.check, check) == check && p.match.MatchString(f.Text) {
			return p.name
		}
	}
	if r.Isolation != nil && len(r.Isolation.Evidence) > 0 {
		// Each of these cycles closes only through the order of time, as a stale read's does.
		if anomaly := r.Isolation.Evidence[0].Name; !strings.HasSuffix(anomaly, "-realtime") && !strings.HasSuffix(anomaly, "-process") {
			return anomaly
		}
		return "stale read"
	} else if found := named.FindStringSubmatch(f.Text); found != nil {
		return found[1]
	}
	return "the " + string(check) + " check fails"
}

// afterLoneRestart reports whether a finding spans a restart of the only node. With no
// other copy to read, a wrong read then shows that a write was lost.
func afterLoneRestart(t *checker.Timeline, check checker.Name, f checker.Finding) bool {
	// A loss is shown by one operation before the restart and one after. A finding
	// about revisions names only the second.
	if check == checker.Revisions {
		f.From -= t.Recovery
	}
	return len(t.Members()) == 1 && slices.ContainsFunc(t.InForce(checker.Interval{From: f.From, To: f.To}), func(fault checker.Fault) bool { return fault.Excuse.Restarts })
}

// taker returns the kind of the first fault that took data off a disk.
func taker(t *checker.Timeline, f checker.Finding) string {
	for _, fault := range t.Faults {
		if fault.Type == trace.Start && fault.Excuse.TakesData && (f.Log == nil || fault.From <= f.To) {
			return fault.Kind
		}
	}
	return ""
}

var (
	// particulars differ from one crash to the next: numbers, addresses, names and quoted data.
	particulars = regexp.MustCompile(`"[^"]*"|\b(0x)?[0-9a-f]*[0-9][\w.:/+-]*|\b\w+[0-9]\b`)
	sourceLine  = regexp.MustCompile(`[\w./@-]*?([\w-]+\.(?:go|rs|c|cc|cpp|h|java|scala|erl|py|zig):[0-9]+)`)
	// plumbing is where a crash is raised or logged, and not where it is caused.
	plumbing = regexp.MustCompile(`/runtime/|/zap|/log/|logger|/library/(core|std)/`)
)

// crash returns a crash's message and place.
func crash(f checker.Finding, logs logReader) string {
	_, message, logged := strings.Cut(f.Text, " logged: ")
	if !logged {
		message = "a node exits"
		if len(f.Log) > 0 {
			message = f.Log[len(f.Log)-1]
		}
	}
	place := ""
	look := func(line string) {
		if found := sourceLine.FindStringSubmatch(line); found != nil && place == "" && !plumbing.MatchString(found[0]) {
			place = " in " + found[1]
		}
	}
	if look(message); logged && len(f.Nodes) > 0 {
		// Without the log, the message must do.
		_ = logs(f.Nodes[0], func(at time.Duration, line string) {
			if at >= f.From-time.Millisecond && at < f.From+time.Second {
				look(line)
			}
		})
	}
	if structured := gjson.Get(message, "msg"); strings.HasPrefix(message, "{") && structured.Exists() {
		message = structured.String()
	}
	words := strings.Fields(particulars.ReplaceAllString(message, "N"))
	const most = 14
	return "crash" + place + ": " + strings.Join(words[:min(len(words), most)], " ")
}
