// Package report presents runs to people and to other programs: on a terminal,
// as pages, as JUnit XML and as Markdown. It works from results and run
// directories alone. Of Rift it imports internal/rundir, checker's packages,
// internal/coverage, internal/plain and internal/redact.
package report

import (
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/internal/plain"
	"github.com/rift-harness/rift/internal/rundir"
)

// Terminal writes the closing table, with the variants side by side. If any
// ran more than once, it gives counts, medians and ranges.
func Terminal(w io.Writer, results []*rundir.Result) error {
	if len(results) == 0 {
		return nil
	}
	repeated := len(byVariant(results)) < len(results)
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 3, ' ', 0)
	for i, row := range comparison(results) {
		if i > 0 {
			row[0] = "  " + row[0]
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	if err := table.Flush(); err != nil {
		return err
	}

	if repeated {
		fmt.Fprintln(&out, "\nFigures are the median, then the lowest and highest.")
	} else {
		throughput(&out, results)
	}
	for _, r := range results {
		if !repeated || !r.AsExpected {
			details(&out, r)
		}
	}
	var caveats []string
	for _, r := range results {
		for _, name := range r.CheckNames() {
			if c := r.Checks[name].Caveat; c != "" && !slices.Contains(caveats, c) {
				caveats = append(caveats, c)
				fmt.Fprintf(&out, "\nNote: %s.\n", plain.Text(c))
			}
		}
	}
	dir, page := filepath.Dir(results[0].Dir), filepath.Join(results[0].Dir, rundir.ReportFile)
	if len(results) > 1 {
		page = filepath.Join(dir, IndexFile)
	}
	fmt.Fprintf(&out, "\nSaved in %s\n", plain.Text(dir))
	if _, err := os.Stat(page); err == nil {
		fmt.Fprintf(&out, "Report:  %s\n", plain.Text(page))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// comparison returns a table of plain text with a column for each variant. Its
// first row has their names, and its last their outcomes.
func comparison(results []*rundir.Result) [][]string {
	var rows [][]string
	columns := byVariant(results)
	row := func(name string, cell func([]*rundir.Result) string) {
		cells := []string{plain.Text(name)}
		for _, runs := range columns {
			cells = append(cells, plain.Text(cell(runs)))
		}
		rows = append(rows, cells)
	}
	row(results[0].Scenario, func(runs []*rundir.Result) string { return runs[0].Variant })
	for _, check := range checkNames(results...) {
		row(string(check), func(runs []*rundir.Result) string { return verdictCell(runs, check) })
	}
	for name := range (checker.Stats{}).All() {
		row(name, func(runs []*rundir.Result) string { return figureCell(runs, "", name) })
		for _, group := range groupNames(results) {
			if slices.Contains(groupFigures, name) {
				row("  in "+group, func(runs []*rundir.Result) string { return figureCell(runs, group, name) })
			}
		}
	}
	row("outcome", outcomeCell)
	return rows
}

func byVariant(results []*rundir.Result) [][]*rundir.Result {
	return groupBy(results, func(r *rundir.Result) [2]string { return [2]string{r.Scenario, r.Variant} })
}

// groupBy groups results, in order of first appearance.
func groupBy[K comparable](results []*rundir.Result, key func(*rundir.Result) K) [][]*rundir.Result {
	var groups [][]*rundir.Result
	for _, r := range results {
		i := slices.IndexFunc(groups, func(g []*rundir.Result) bool { return key(g[0]) == key(r) })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], r)
	}
	return groups
}

func verdictCell(runs []*rundir.Result, check checker.Name) string {
	first := runs[0]
	if _, made := first.Checks[check]; !made {
		return "left out"
	}
	text := tally(runs, func(r *rundir.Result) string { return string(r.Checks[check].Verdict) })
	switch failed := slices.ContainsFunc(runs, func(r *rundir.Result) bool { return r.Checks[check].Verdict != checker.Valid }); {
	case slices.Contains(first.Expected, check) && strings.HasPrefix(text, string(checker.Invalid)) && !strings.Contains(text, ","):
		return text + " (expected)"
	case slices.Contains(first.Expected, check):
		return text + " (should fail)"
	case failed && slices.Contains(first.Allowed, check):
		return text + " (allowed)"
	}
	return text
}

// Outcome says in a word or two what a status means.
func Outcome(r *rundir.Result) string {
	return map[rundir.Status]string{
		rundir.Passed: "as expected", rundir.Violated: "FAILED", rundir.Broken: "HARNESS ERROR", rundir.Inconclusive: "INCONCLUSIVE",
	}[r.Status]
}

func outcomeCell(runs []*rundir.Result) string { return tally(runs, Outcome) }

// tally gives one run's word, or how often each word came up.
func tally(runs []*rundir.Result, word func(*rundir.Result) string) string {
	if len(runs) == 1 {
		return word(runs[0])
	}
	counts := map[string]int{}
	for _, r := range runs {
		counts[word(r)]++
	}
	var parts []string
	for _, w := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%s %d/%d", w, counts[w], len(runs)))
	}
	return strings.Join(parts, ", ")
}

// groupFigures are those that tables give for each Raft group too.
var groupFigures = []string{"writes_ok", "leader_changes", "term_growth", "longest_outage_ms", "failover_ms"}

// maxGroupRows bounds the groups that a table lists. A run's page has them all.
const maxGroupRows = 8

// groupNames returns the Raft groups, preferring those with findings.
func groupNames(results []*rundir.Result) (names []string) {
	add := func(name string) {
		if name != "" && !slices.Contains(names, name) && len(names) < maxGroupRows {
			names = append(names, name)
		}
	}
	for _, r := range results {
		for _, check := range r.CheckNames() {
			for _, f := range r.Checks[check].Findings {
				add(f.Group)
			}
		}
	}
	for _, r := range results {
		for _, g := range r.Groups {
			add(g.Name)
		}
	}
	slices.Sort(names)
	return names
}

// figureCell gives a figure of one group, or with "" of the whole store.
func figureCell(runs []*rundir.Result, group, name string) string {
	var values []checker.Figure
	for _, r := range runs {
		stats := r.Stats
		if group != "" {
			stats = r.Group(group).Stats
		}
		if value := maps.Collect(stats.All())[name]; value != checker.Unmeasured {
			values = append(values, value)
		}
	}
	if len(values) == 0 {
		return checker.Unmeasured.String()
	}
	slices.Sort(values)
	n := len(values)
	median := float64(values[(n-1)/2]+values[n/2]) / 2
	if values[0] == values[n-1] {
		return fmt.Sprint(values[0])
	}
	return fmt.Sprintf("%.10g (%d–%d)", median, values[0], values[n-1])
}

// throughput draws each run's writes over time, all on one scale.
func throughput(out io.Writer, results []*rundir.Result) {
	var labels []string
	var series [][]int
	for _, r := range results {
		labels, series = append(labels, r.Variant), append(series, r.Throughput)
		for _, name := range groupNames(results) {
			if rates := r.Group(name).Throughput; len(rates) > 0 && !slices.Equal(rates, r.Throughput) {
				labels, series = append(labels, "  in "+name), append(series, rates)
			}
		}
	}
	peak, width := 0, 0
	for i, rates := range series {
		peak, width = max(peak, slices.Max(append([]int{0}, rates...))), max(width, len(labels[i]))
	}
	if peak == 0 {
		return
	}
	fmt.Fprintf(out, "\nWrites over time (█ is %d a second, · is none)\n", peak)
	bars := []rune("·▁▂▃▄▅▆▇█")
	for i, rates := range series {
		line := make([]rune, len(rates))
		for i, rate := range rates {
			line[i] = bars[(max(rate, 0)*(len(bars)-1)+peak-1)/peak]
		}
		fmt.Fprintf(out, "  %-*s  %s\n", width, plain.Text(labels[i]), string(line))
	}
}

// details gives the sentences behind a run's verdicts, if any is not valid.
func details(out io.Writer, r *rundir.Result) {
	if r.Error != "" {
		return // the caller has it as an error
	}
	lines := Explain(r)
	if len(lines) > 0 {
		fmt.Fprintf(out, "\n%s (seed %d)\n  %s\n", plain.Text(r.Variant), r.Seed, strings.Join(lines, "\n  "))
	}
}

// Explain returns lines, safe for a terminal, on each check that is not valid
// and on each expectation that is unmet.
func Explain(r *rundir.Result) []string {
	var lines []string
	for _, name := range checkNames(r) {
		c, made := r.Checks[name]
		if !made || c.Verdict == checker.Valid {
			continue
		}
		lines = append(lines, fmt.Sprintf("%s is %s: %s", name, c.Verdict, c.Summary))
		if i := slices.IndexFunc(c.Findings, func(f checker.Finding) bool { return len(f.Log) > 0 }); i >= 0 {
			for _, line := range c.Findings[i].Log {
				lines = append(lines, "    "+strings.Join(c.Findings[i].Nodes, ", ")+" | "+line)
			}
		}
		lines = append(lines, anomalyLines(c)...)
		if name == checker.Linearizable && r.Counterexample != nil {
			for _, op := range r.Counterexample.Ops {
				lines = append(lines, fmt.Sprintf("    %.4f s  client %s on %s: %s", float64(op.InvokeTime)/1e9, op.Process, op.Node, op.Text))
			}
		}
	}
	for _, unmet := range r.Unmet {
		lines = append(lines, "unmet: "+unmet)
	}
	for i, line := range lines {
		lines[i] = plain.Text(line)
	}
	return lines
}
