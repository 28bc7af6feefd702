package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/internal/plain"
	"github.com/rift-harness/rift/internal/rundir"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
}

func (n *junitCounts) count(c JUnitCase) {
	n.Tests++
	switch {
	case c.Failure != nil:
		n.Failures++
	case c.Error != nil:
		n.Errors++
	case c.Skipped != nil:
		n.Skipped++
	}
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []JUnitSuite `xml:"testsuite"`
}

// A JUnitSuite is a run, or a campaign.
type JUnitSuite struct {
	XMLName xml.Name `xml:"testsuite"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Cases []JUnitCase `xml:"testcase"`
}

// Add counts a case, and gives it the suite's name as its class.
func (s *JUnitSuite) Add(c JUnitCase) {
	c.Class = s.Name
	s.Cases = append(s.Cases, c)
	s.count(c)
}

// A JUnitCase has passed unless it has one of the notes.
type JUnitCase struct {
	Name    string     `xml:"name,attr"`
	Class   string     `xml:"classname,attr"`
	Failure *JUnitNote `xml:"failure"`
	Error   *JUnitNote `xml:"error"`
	Skipped *JUnitNote `xml:"skipped"`
	Output  string     `xml:"system-out,omitempty"`
}

// A JUnitNote says why a case did not pass.
type JUnitNote struct {
	Message string `xml:"message,attr"`
	Body    string `xml:",chardata"`
}

// JUnit writes a suite for each run, with a case for each check and one, named
// outcome, for the run as a whole. A case passes if it went as the scenario
// says. A check without a verdict is an error, so that it never shows green.
func JUnit(w io.Writer, results []*rundir.Result) error {
	var all junitSuites
	for _, runs := range byVariant(results) {
		for _, r := range runs {
			// Tools follow a test by its name, so a seed is in it only if it must be.
			suite := JUnitSuite{Name: plain.Text(r.Scenario + "." + r.Variant)}
			if len(runs) > 1 {
				suite.Name += fmt.Sprint("-", r.Seed)
			}
			for _, name := range checkNames(r) {
				suite.Add(checkCase(r, name))
			}
			suite.Add(outcomeCase(r))
			for _, c := range suite.Cases {
				all.count(c)
			}
			all.Suites = append(all.Suites, suite)
		}
	}
	return WriteJUnit(w, all)
}

// WriteJUnit writes a whole XML document.
func WriteJUnit[T JUnitSuite | junitSuites](w io.Writer, root T) error {
	data, err := xml.MarshalIndent(root, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, data)
	}
	return err
}

func checkCase(r *rundir.Result, name checker.Name) JUnitCase {
	c := JUnitCase{Name: plain.Text(string(name))}
	result, made := r.Checks[name]
	note := &JUnitNote{Message: clip(verdictCell([]*rundir.Result{r}, name) + ": " + result.Summary)}
	for _, f := range result.Findings {
		note.Body += clip(f.Text) + "\n"
	}
	note.Body += plain.Text(repeatCommand(r))
	switch expected := slices.Contains(r.Expected, name); {
	case !made:
		c.Skipped = &JUnitNote{Message: clip(r.LeftOut[name])}
	case !expected && slices.Contains(r.Allowed, name), expected && result.Verdict == checker.Invalid, !expected && result.Verdict == checker.Valid:
		c.Output = note.Message
	case result.Verdict == checker.Invalid, result.Verdict == checker.Valid && r.Status == rundir.Violated:
		c.Failure = note
	default:
		c.Error = note
	}
	return c
}

func outcomeCase(r *rundir.Result) JUnitCase {
	c := JUnitCase{Name: "outcome"}
	if r.Status == rundir.Passed {
		return c
	}
	note := &JUnitNote{Message: clip(Outcome(r) + ": " + r.Error + strings.Join(r.Unmet, "; "))}
	note.Body = strings.Join(append(account(r), plain.Text(repeatCommand(r))), "\n")
	if r.Status == rundir.Violated {
		c.Failure = note
	} else {
		c.Error = note
	}
	return c
}

// account is [Explain] behind the harness's error and the likely causes.
func account(r *rundir.Result) []string {
	var lines []string
	if r.Error != "" {
		lines = append(lines, "The harness failed: "+clip(r.Error))
	}
	if d := readDigest(r); d != nil {
		for _, cause := range d.Causes {
			lines = append(lines, "Likely cause: "+plain.Text(cause))
		}
	}
	return append(lines, Explain(r)...)
}
