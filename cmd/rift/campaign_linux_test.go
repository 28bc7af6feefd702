package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rift-harness/rift/internal/campaign"
	"github.com/rift-harness/rift/internal/rundir"
	"github.com/rift-harness/rift/internal/testenv"
)

func campaignDir(t *testing.T, file []byte) string {
	t.Helper()
	testenv.Sandbox(t)
	testenv.Exclusive(t)
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "nightly.yaml"), file, 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

func mustOpenCampaign(t *testing.T, dir string) *campaign.Campaign {
	t.Helper()
	c, err := campaign.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// The guide's commands run as they are written, but for one short round of one fault.
func TestNightlyGuide(t *testing.T) {
	guide, _ := campaignGuides(t)
	// One short round of chaos may miss the guide's bug. A follower that is cut off cannot.
	cutOff := filepath.Join(t.TempDir(), "cut-off.yaml")
	if err := os.WriteFile(cutOff, []byte("faults: {at: 1et, for: 4et, partition: {shape: isolate, node: follower}}"), 0o666); err != nil {
		t.Fatal(err)
	}
	file := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(guide)[1]
	dir := campaignDir(t, bytes.Replace(file, []byte("scenarios: chaos"), []byte("scenarios: "+cutOff), 1))
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllSubmatch(guide, -1) {
		for line := range strings.Lines(string(block[1])) {
			args := strings.Fields(line)
			if strings.Contains(line, "--budget") {
				args = append(args, "--rounds=1", "--seed=monday", "--set=duration=1500ms")
			}
			cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
			cmd.Dir = dir
			// A starved machine may leave a verdict open.
			if output, err := cmd.CombinedOutput(); err != nil && cmd.ProcessState.ExitCode() != 3 {
				t.Fatalf("%s%v\n%s", line, err, output)
			}
		}
	}
	for _, out := range []string{"tonight", "merged"} {
		s := mustOpenCampaign(t, filepath.Join(dir, out)).Summary()
		if s.Runs != 2 || s.Known != 1 || len(s.Gaps) > 0 || len(s.States) == 0 || len(s.Hits) == 0 {
			t.Errorf("%s: %+v", out, s)
		}
		for _, name := range []string{"index.html", "junit.xml", "summary.json", "runs/000001/scenario.yaml"} {
			if _, err := os.Stat(filepath.Join(dir, out, name)); err != nil {
				t.Error(err)
			}
		}
	}
}

// workerOf returns the ID of the campaign's child that makes a run, or 0.
func workerOf(parent int, run string) int {
	lists, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, name := range lists {
		line, _ := os.ReadFile(name)
		status, _ := os.ReadFile(filepath.Join(filepath.Dir(name), "status"))
		if bytes.Contains(line, []byte(run)) && bytes.Contains(status, []byte("PPid:\t"+strconv.Itoa(parent)+"\n")) {
			id, _ := strconv.Atoi(filepath.Base(filepath.Dir(name)))
			return id
		}
	}
	return 0
}

func TestCampaignSurvivesKills(t *testing.T) {
	dir := campaignDir(t, []byte("matrix: {scenarios: chaos, set: {duration: 1500ms}}"))
	start := func() *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), "rift", "campaign", "nightly.yaml", "--rounds=2", "--seed=1", "--parallel=1", "--out=c")
		cmd.Dir, cmd.Stderr = dir, t.Output()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		return cmd
	}
	cmd := start()
	underWay := func(run string) int {
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
			if id := workerOf(cmd.Process.Pid, run); id != 0 && rundir.IsRun(filepath.Join(dir, run)) {
				return id
			}
		}
		t.Fatalf("%s never began", run)
		return 0
	}
	if err := syscall.Kill(underWay("c/runs/000000"), syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	underWay("c/runs/000001")
	if err := cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = cmd.Wait() // it was killed

	cmd = start()
	_ = cmd.Wait() // the status is checked next
	c := mustOpenCampaign(t, filepath.Join(dir, "c"))
	if cmd.ProcessState.ExitCode() != 2 || !c.Finished || len(c.Entries) != 2 {
		t.Fatalf("%v, with %+v", cmd.ProcessState, c)
	}
	if crashed, again := c.Entries[0].Result, c.Entries[1].Result; !strings.Contains(crashed.Error, "killed") || again.Stats.OpsOK == 0 {
		t.Errorf("the crashed run is %+v, and the resumed one %+v", crashed, again)
	}
}
