package campaign

import (
	"bytes"
	_ "embed" // for the page
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/plain"
	"github.com/rift-harness/rift/internal/redact"
	"github.com/rift-harness/rift/internal/report"
	"github.com/rift-harness/rift/internal/rundir"
)

// SummaryFile holds a campaign's [Summary], beside its page and its JUnit XML.
const SummaryFile = "summary.json"

var reports = map[string]func(Summary, io.Writer) error{
	report.IndexFile: Summary.page,
	report.JUnitFile: func(s Summary, w io.Writer) error { return s.redacted().junit(w) },
	SummaryFile:      func(s Summary, w io.Writer) error { return json.NewEncoder(w).Encode(s.redacted()) },
}

func (s Summary) redacted() Summary {
	s.Dir = redact.Host().Hide(s.Dir)
	return s
}

func (c *Campaign) writeReports() error {
	s := c.Summary()
	for name, render := range reports {
		var content bytes.Buffer
		if err := render(s, &content); err != nil {
			return fmt.Errorf("build %s: %w", name, err)
		}
		if err := replace(filepath.Join(c.Dir, name), content.Bytes()); err != nil {
			return err
		}
	}
	if c.Hunt != nil {
		return s.writeFinds()
	}
	return nil
}

// removeReports keeps an earlier verdict from outliving a kill.
func (c *Campaign) removeReports() (err error) {
	for name := range reports {
		err = errors.Join(err, os.RemoveAll(filepath.Join(c.Dir, name)))
	}
	return err
}

func outcomeOf(status rundir.Status) string {
	return [...]string{"passed", "failed", "broken", "inconclusive"}[status]
}

// Text writes the summary for a terminal.
func (s Summary) Text(w io.Writer) error {
	var lines []string
	for _, g := range s.Groups {
		lines = append(lines, g.title())
		for _, seen := range g.Cells {
			lines = append(lines, s.account(seen)...)
		}
		if f := g.Find; f != nil {
			lines = append(lines, "  "+f.standing(), "  "+filepath.Join(s.Dir, f.Scenario)+": "+f.size())
		}
		lines = append(lines, "")
	}
	lines = append(lines, fmt.Sprintf("%s, seed %s: %s", s.Name, s.Seed, outcomeOf(s.Status)),
		fmt.Sprintf("  runs: %v; cluster states: %d", s.Tally, len(s.States)))
	for _, cell := range s.Cells {
		if cell.Status == rundir.Inconclusive && cell.Runs > 0 {
			lines = append(lines, fmt.Sprintf("  %s: %d of %d runs proved nothing", cell.Name, cell.Inconclusive, cell.Runs))
		}
	}
	for _, reach := range s.Functions {
		lines = append(lines, "  "+reach.String())
	}
	if s.Hunt != nil {
		for _, text := range s.Hunt.LeftOut {
			lines = append(lines, "  left out: "+text)
		}
	}
	for _, gap := range s.Gaps {
		lines = append(lines, "  "+gap)
	}
	_, err := io.WriteString(w, safeLines(append(lines, "  "+filepath.Join(s.Dir, report.IndexFile))))
	return err
}

func safeLines(lines []string) string {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(plain.Text(line) + "\n")
	}
	return text.String()
}

func (g Group) title() string {
	title := fmt.Sprintf("%s: %s", g.Subject, g.Cause)
	if g.Find != nil {
		title += ": " + g.Find.String()
	} else if g.Known != "" {
		title += " (known: " + g.Known + ")"
	}
	return title
}

func (s Summary) account(seen Sightings) []string {
	lines := []string{fmt.Sprintf("  %d× in %s", len(seen.Seeds), seen.Cell)}
	for _, text := range seen.Symptoms {
		lines = append(lines, "    "+text)
	}
	if seen.Dir != "" {
		lines = append(lines, "    "+filepath.Join(s.Dir, seen.Dir))
	}
	return lines
}

// junit writes a case for each cell, so that a test keeps its name from night
// to night, and one more if part of the plan is missing.
func (s Summary) junit(w io.Writer) error {
	suite := report.JUnitSuite{Name: plain.Text(s.Name)}
	add := func(name string, status rundir.Status, t Tally, lines []string) {
		c, note := report.JUnitCase{Name: plain.Text(name)}, &report.JUnitNote{Message: t.String(), Body: safeLines(lines)}
		switch {
		case status == rundir.Violated:
			c.Failure = note
		case status != rundir.Passed && (t.Runs > 0 || s.Status != rundir.Passed):
			c.Error = note
		case t.Runs == 0 || t.Known > 0:
			c.Skipped = note
		default:
			c.Output = note.Message + "\n" + note.Body
		}
		suite.Add(c)
	}
	for _, cell := range s.Cells {
		var lines []string
		for _, g := range s.Groups {
			if i := slices.IndexFunc(g.Cells, func(seen Sightings) bool { return seen.Cell == cell.Name }); i >= 0 {
				lines = slices.Concat(lines, []string{g.title()}, s.account(g.Cells[i]))
			}
		}
		add(cell.Name, cell.Status, cell.Tally, lines)
	}
	if len(s.Gaps) > 0 {
		add("the whole plan ran", rundir.Inconclusive, s.Tally, s.Gaps)
	}
	return report.WriteJUnit(w, suite)
}

//go:embed index.html
var pageText string

//go:embed finds.html
var findsText string

func (s Summary) page(w io.Writer) error {
	roles := map[string]int{}
	for _, hit := range s.Hits {
		maps.Copy(roles, hit)
	}
	t, err := template.New("").Funcs(template.FuncMap{
		"text": plain.Text, "outcome": outcomeOf, "title": Group.title, "count": countFunctions,
		"style": report.Style, "standing": (*Find).standing, "size": (*Find).size,
		"runs":     func(n int) string { return trace.Count(n, "run") },
		"scenario": func(f *Find) string { return plain.Lines(f.text) },
		"others": func() []Group {
			return slices.DeleteFunc(slices.Clone(s.Groups), func(g Group) bool { return g.Find != nil })
		},
		"roles":   func() []string { return slices.Sorted(maps.Keys(roles)) },
		"hasPage": func(dir string) bool { return exists(filepath.Join(s.Dir, dir, rundir.ReportFile)) },
	}).Parse(pageText + findsText)
	if err != nil {
		return err
	}
	return t.Execute(w, s)
}
