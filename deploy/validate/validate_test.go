// Package validate holds the files in deploy against their schemas. It is a
// module of its own, so that Rift does not depend on what it imports.
package validate

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/rhysd/actionlint"
	batch "k8s.io/api/batch/v1"
	core "k8s.io/api/core/v1"
	strict "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"
)

func read(t *testing.T, name string) []byte {
	t.Helper()
	text, err := os.ReadFile("../" + name)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// decode reads a Job as the API server does under strict field validation.
func decode(text []byte) (job batch.Job, err error) {
	if text, err = yaml.YAMLToJSONStrict(text); err != nil {
		return job, err
	}
	complaints, err := strict.UnmarshalStrict(text, &job)
	if err == nil && len(complaints) > 0 {
		err = complaints[0]
	}
	return job, err
}

func TestJob(t *testing.T) {
	text := read(t, "kubernetes-job.yaml")
	job, err := decode(text)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := decode(bytes.Replace(text, []byte("completionMode"), []byte("completionmode"), 1)); err == nil {
		t.Error("a misspelt field was accepted")
	}
	spec, pod := job.Spec, job.Spec.Template.Spec
	rift, rule := pod.Containers[0], spec.PodFailurePolicy.Rules[0]
	for claim, holds := range map[string]bool{
		"it is a batch/v1 Job":         job.GroupVersionKind() == batch.SchemeGroupVersion.WithKind("Job"),
		"it hunts":                     rift.Args[0] == "hunt",
		"it is indexed":                *spec.CompletionMode == batch.IndexedCompletion,
		"each index is a shard":        slices.Contains(rift.Args, fmt.Sprint("--shard=", *spec.Completions)),
		"its pods do not restart":      pod.RestartPolicy == core.RestartPolicyNever,
		"FailIndex has its limit":      rule.Action == batch.PodFailurePolicyActionFailIndex && spec.BackoffLimitPerIndex != nil,
		"the rule names the container": *rule.OnExitCodes.ContainerName == rift.Name,
		"the seed is the job's name":   rift.Env[0].ValueFrom.FieldRef.FieldPath == "metadata.labels['"+batch.JobNameLabel+"']",
		"the mount has its volume":     rift.VolumeMounts[0].Name == pod.Volumes[0].Name,
	} {
		if !holds {
			t.Errorf("not true: %s", claim)
		}
	}
}

func TestWorkflow(t *testing.T) {
	lint := func(text []byte) []*actionlint.Error {
		linter, err := actionlint.NewLinter(io.Discard, &actionlint.LinterOptions{})
		if err != nil {
			t.Fatal(err)
		}
		found, err := linter.Lint("github-nightly.yml", text, nil)
		if err != nil {
			t.Fatal(err)
		}
		return found
	}
	text := read(t, "github-nightly.yml")
	for _, mistake := range lint(text) {
		t.Error(mistake)
	}
	if len(lint(bytes.ReplaceAll(text, []byte("matrix.shard"), []byte("matrix.part")))) == 0 {
		t.Error("an unknown matrix key was accepted")
	}
}

// The jobs' own commands run here against a stand-in that prints its arguments.
func TestEveryJobHuntsOneShard(t *testing.T) {
	var gitlab struct{ Hunt struct{ Script []string } }
	var github struct {
		Jobs struct {
			Shard struct{ Steps []struct{ Name, Run string } }
		}
	}
	if err := errors.Join(yaml.Unmarshal(read(t, "gitlab-nightly.yml"), &gitlab), yaml.Unmarshal(read(t, "github-nightly.yml"), &github)); err != nil {
		t.Fatal(err)
	}
	steps := github.Jobs.Shard.Steps
	for _, script := range []string{gitlab.Hunt.Script[0], steps[slices.IndexFunc(steps, func(s struct{ Name, Run string }) bool { return s.Name == "Hunt" })].Run} {
		cmd := exec.Command("sh", "-c", `rift() { echo "$@"; return 3; }; `+script)
		cmd.Env = []string{"SYSTEM=s.yaml", "SHARD=0/3", "CI_NODE_INDEX=1", "CI_NODE_TOTAL=3", "CI_PIPELINE_ID=7", "GITHUB_RUN_ID=7"}
		if out, _ := cmd.Output(); !bytes.HasPrefix(out, []byte("hunt s.yaml --budget 2h --shard 0/3 --seed 7 --out shards")) || cmd.ProcessState.ExitCode() != 3 {
			t.Errorf("%s runs %s and ends with %v", script, out, cmd.ProcessState)
		}
	}
}
