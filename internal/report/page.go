package report

import (
	"bytes"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/plain"
	"github.com/rift-harness/rift/internal/rundir"
)

//go:embed web
var web embed.FS

func asset[T ~string](name string) (T, error) {
	data, err := web.ReadFile("web/" + name)
	return T(data), err
}

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"script": asset[template.JS], "style": asset[template.CSS], "file": asset[string],
		"text": clip, "lines": plain.Lines, "seconds": trace.Seconds, "at": toSeconds,
		"precise": func(d time.Duration) string { return fmt.Sprintf("%.4f s", d.Seconds()) },
		"outcome": Outcome, "repeat": repeatCommand,
	}).ParseFS(web, "web/*.html"))
})

// A digest is what a run's page shares with the reports on several runs. They
// read it back from the page, which spares them reading each history again.
type digest struct {
	Headline string   `json:"headline"`
	Causes   []string `json:"causes,omitempty"`
	Timeline chart    `json:"timeline"`
}

// readDigest returns nil for a run that has no page, or one that it cannot
// read: the reports on several runs are still right without it.
func readDigest(r *rundir.Result) *digest {
	page, _ := rundir.ReadFile(filepath.Join(r.Dir, rundir.ReportFile))
	_, data, _ := bytes.Cut(page, []byte(`<script type="application/json" class="digest">`))
	var d digest
	if json.NewDecoder(bytes.NewReader(data)).Decode(&d) != nil {
		return nil
	}
	return &d
}

type runPage struct {
	Run           *rundir.Run
	Result        *rundir.Result
	Digest        digest
	Served, Whole bool
	Troubles      []checkRow // not valid
	Others        []checkRow
	Unmet         []string
	Conflict      *conflict
	Anomalies     []anomaly
	Errors        []clientError
	Logs          logs
	Reach         *reach
}

type checkRow struct {
	Name string
	checker.Result
	Standing string // the verdict, and what the scenario makes of it
}

// Write builds a run's page, report.html, in its directory.
func Write(run *rundir.Run, r *rundir.Result) error { return Begin(run).Write(r) }

// A Draft is a page that waits for the run's result.
type Draft struct {
	run    *rundir.Run
	begun  sync.WaitGroup
	load   load
	errors []clientError
}

// Begin starts on the parts of a page that take a walk through the history, so
// that another core can do them while the run is judged.
func Begin(run *rundir.Run) *Draft {
	d := &Draft{run: run}
	d.begun.Go(func() { d.load, d.errors = newLoad(run.History, "", lastMoment(run)), clientErrors(run.History) })
	return d
}

// Write is as the function of that name.
func (d *Draft) Write(r *rundir.Result) error {
	d.begun.Wait()
	run := d.run
	p := runPage{Run: run, Result: r, Errors: d.errors}
	_, p.Served = trace.Find(run.Events, trace.Ready)
	_, p.Whole = trace.Find(run.Events, trace.Finished)
	p.Digest = digest{clip(headline(r, p.Served, p.Whole)), likelyCauses(run, r), newChart(run, r, d.load)}
	p.Logs = readLogs(run, p.Digest.Timeline)
	p.Unmet, p.Anomalies = r.Missed(), newAnomalies(run, r)
	for _, name := range checkNames(r) {
		row := checkRow{string(name), r.Checks[name], verdictCell([]*rundir.Result{r}, name)}
		if row.Verdict == "" {
			row.Summary = r.LeftOut[name]
		}
		// Of a cluster that never served, every check is in doubt for one reason.
		if row.Verdict == checker.Invalid || (row.Verdict == checker.Unknown && p.Served) {
			p.Troubles = append(p.Troubles, row)
		} else {
			p.Others = append(p.Others, row)
		}
	}
	slices.SortStableFunc(p.Troubles, func(a, b checkRow) int { return strings.Compare(string(a.Verdict), string(b.Verdict)) })
	var err error
	if p.Reach, err = newReach(run); err != nil {
		return err
	}
	if p.Conflict, err = newConflict(run, r); err != nil {
		return err
	}
	return writeFile(filepath.Join(run.Dir, rundir.ReportFile), func(w io.Writer) error { return templates().ExecuteTemplate(w, "run.html", p) })
}

// writeFile replaces a file whole, or not at all.
func writeFile(path string, render func(io.Writer) error) error {
	var content bytes.Buffer
	if err := render(&content); err != nil {
		return fmt.Errorf("build %s: %w", path, err)
	}
	partial := path + ".partial"
	if err := os.WriteFile(partial, content.Bytes(), 0o666); err != nil {
		return errors.Join(err, os.RemoveAll(partial))
	}
	return os.Rename(partial, path)
}
