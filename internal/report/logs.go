package report

import (
	"cmp"
	"errors"
	"io/fs"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/rift-harness/rift/internal/rundir"
)

// maxLogBytes is the part of a page that all nodes' logs may take.
const maxLogBytes = 1500 << 10

// logs are the nodes' logs, merged in order of time.
type logs struct {
	Lines    []logLine `json:"lines,omitempty"`
	Omitted  int       `json:"omitted"`
	Problems []string  `json:"problems,omitempty"` // logs that could not be read to the end
}

type logLine struct {
	From seconds `json:"from"`
	Node string  `json:"node"`
	Text string  `json:"text"`

	distance seconds // from anything of interest
}

// size is no less than the line takes as JSON.
func (l logLine) size() int {
	size := len(`{"from":00000.000000,"node":"","text":""},`) + len(l.Node) + len(l.Text)
	for _, escaped := range []string{"<", ">", "&"} {
		size += strings.Count(l.Text, escaped) * len("u003c")
	}
	return size + strings.Count(l.Text, `"`) + strings.Count(l.Text, `\`)
}

// readLogs gives each node an equal share of the budget. Of a log that is too
// long it keeps the lines nearest to what happened.
func readLogs(run *rundir.Run, t chart) logs {
	var all logs
	hosts := rundir.Logged(run.Variant)
	distance, budget := t.distanceFromInterest(), maxLogBytes/len(hosts)
	for _, node := range hosts {
		var lines []logLine
		size, horizon := 0, seconds(math.Inf(1))
		prune := func() {
			slices.SortStableFunc(lines, func(a, b logLine) int { return cmp.Compare(a.distance, b.distance) })
			for size > budget {
				last := lines[len(lines)-1]
				lines, size, horizon = lines[:len(lines)-1], size-last.size(), last.distance
			}
		}
		err := run.ReadLog(node, func(at time.Duration, text string) {
			all.Omitted++
			line := logLine{From: toSeconds(at.Round(time.Microsecond)), Node: node}
			if line.distance = distance(line.From); line.distance < horizon {
				line.Text = clip(text)
				if lines, size = append(lines, line), size+line.size(); size > 2*budget {
					prune()
				}
			}
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			all.Problems = append(all.Problems, clip(node+": "+err.Error()))
		}
		prune()
		all.Lines = append(all.Lines, lines...)
	}
	all.Omitted -= len(all.Lines)
	slices.SortStableFunc(all.Lines, func(a, b logLine) int { return cmp.Compare(a.From, b.From) })
	return all
}

// distanceFromInterest measures how far a time is from a finding or an end of
// the run or, at a discount, from a fault, an outage or an election.
func (t chart) distanceFromInterest() func(seconds) seconds {
	edges := func(spans []span) (times []seconds) {
		for _, s := range spans {
			times = append(times, s.From, s.To)
		}
		slices.Sort(times)
		return times
	}
	lesser := slices.Concat(t.Outages, t.Elections, t.Notes)
	for _, f := range t.Faults {
		lesser = append(lesser, f.span)
	}
	major, minor := edges(append([]span{{To: t.End}}, t.Findings...)), edges(lesser)
	nearest := func(times []seconds, at seconds) seconds {
		i, _ := slices.BinarySearch(times, at)
		least := seconds(math.MaxFloat32)
		for _, near := range times[max(i-1, 0):min(i+1, len(times))] {
			least = min(least, max(near-at, at-near))
		}
		return least
	}
	return func(at seconds) seconds { return min(nearest(major, at), 0.2+10*nearest(minor, at)) }
}
