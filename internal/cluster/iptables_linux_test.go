package cluster_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/client"
	"github.com/docker/docker/pkg/stdcopy"

	"github.com/rift-harness/rift"
	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/internal/launch"
	"github.com/rift-harness/rift/internal/rundir"
	"github.com/rift-harness/rift/internal/testenv"
	"github.com/rift-harness/rift/nemesis"
)

// iptables runs this machine's iptables in a node's network namespace.
func iptables(t testing.TB, c cluster.Cluster, node string, args ...string) (string, error) {
	command := append([]string{testenv.Program(t, "iptables-nft")}, args...)
	if c.Runtime() == "docker" {
		return beside(node, command)
	}
	// A keeper's arguments name the sandbox's directory, which no other cluster has.
	lines, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, name := range lines {
		if line, _ := os.ReadFile(name); bytes.HasPrefix(line, fmt.Appendf(nil, "rift-sandbox-node\x00{\"Name\":%q,\"Dir\":%q", node, filepath.Dir(c.DataDir(node)))) {
			enter := []string{"--target", filepath.Base(filepath.Dir(name)), "--user", "--net", "--preserve-credentials"}
			out, err := exec.Command(testenv.Program(t, "nsenter"), append(enter, command...)...).CombinedOutput()
			if err != nil {
				err = fmt.Errorf("%w: %s", err, out)
			}
			return string(out), err
		}
	}
	return "", fmt.Errorf("%s has no keeper", node)
}

// beside runs a program of this machine in a container that shares the node's
// network, which takes no more than the docker group.
func beside(node string, command []string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	api, err := client.NewClientWithOpts(client.FromEnv, client.WithAPIVersionNegotiation())
	if err != nil {
		return "", err
	}
	defer api.Close()
	all, err := api.ContainerList(ctx, container.ListOptions{Filters: filters.NewArgs(filters.Arg("label", "io.rift.run"))})
	if err != nil {
		return "", err
	}
	i := slices.IndexFunc(all, func(s container.Summary) bool {
		return strings.Contains(s.Labels["io.rift.owner"], fmt.Sprint(" ", os.Getpid(), " ")) && slices.Contains(s.Names, "/"+s.Labels["io.rift.run"]+"-"+node)
	})
	if i < 0 {
		return "", fmt.Errorf("%s has no container", node)
	}
	host := &container.HostConfig{
		NetworkMode: container.NetworkMode("container:" + all[i].ID), CapAdd: []string{"NET_ADMIN"},
		Binds: []string{"/usr:/usr:ro", "/lib:/lib:ro"},
	}
	made, err := api.ContainerCreate(ctx, &container.Config{Image: all[i].ImageID, Entrypoint: command, Labels: all[i].Labels}, host, nil, nil, "")
	if err != nil {
		return "", err
	}
	defer api.ContainerRemove(ctx, made.ID, container.RemoveOptions{Force: true}) //nolint:errcheck // it has the run's labels, so Close removes it too
	if err := api.ContainerStart(ctx, made.ID, container.StartOptions{}); err != nil {
		return "", err
	}
	logs, err := api.ContainerLogs(ctx, made.ID, container.LogsOptions{ShowStdout: true, ShowStderr: true, Follow: true})
	if err != nil {
		return "", err
	}
	defer logs.Close()
	var out strings.Builder
	_, err = stdcopy.StdCopy(&out, &out, logs)
	return out.String(), err
}

func testListing(r rig) {
	r.harm(nemesis.Harm{Drop: nemesis.DropAll}, link("n1", "n2"))
	r.harm(nemesis.Harm{Drop: nemesis.DropPayload}, link("n1", "n3"))
	r.harm(nemesis.Harm{Drop: nemesis.DropReject}, link("n1", "n4"))
	r.harm(nemesis.Harm{Drop: nemesis.DropAll, Ports: []uint16{80, 443}}, link("n1", "n5"))
	r.harm(nemesis.Harm{Loss: 5}, link("n6", "n1"))
	r.harm(nemesis.Harm{Drop: nemesis.DropSilent}, link("n3", "n2"))
	output := must(iptables(r, r.Cluster, "n1", "-S", "OUTPUT"))(r)
	listing := output + must(iptables(r, r.Cluster, "n1", "-S", "INPUT"))(r)
	listing += must(iptables(r, r.Cluster, "n2", "-t", "mangle", "-S", "INPUT"))(r)
	r.Log(listing)
	listing = regexp.MustCompile(` -m comment --comment \S+`).ReplaceAllString(listing, "")
	for _, want := range []struct{ node, rule string }{
		{"n2", `OUTPUT -d %s/32 -j DROP`},
		{"n1", `INPUT -s %s/32 ! -d ` + r.Address("n2").String() + `/32 -j DROP`},
		{"n3", `OUTPUT -d %s/32 -m bpf --bytecode "[0-9, ]+" -j DROP`},
		{"n4", `OUTPUT -d %s/32 -p tcp -m tcp -j REJECT --reject-with tcp-reset`},
		{"n4", `OUTPUT -d %s/32 -j DROP`},
		{"n5", `OUTPUT -d %s/32 -p tcp -m tcp -m multiport --ports 80,443 -j DROP`},
		{"n5", `OUTPUT -d %s/32 -p udp -m udp -m multiport --ports 80,443 -j DROP`},
		{"n3", `INPUT -s %s/32 -p tcp -m tcp --sport 0`},
		{"n3", `INPUT -s %s/32 -j DROP`},
		{"n6", `INPUT -s %s/32 ! -i lo -j NFQUEUE --queue-num 0`},
	} {
		if rule := fmt.Sprintf(want.rule, r.Address(want.node)); !regexp.MustCompile("(?m)^-A " + rule + "$").MatchString(listing) {
			r.Errorf("no rule is listed as %s", rule)
		}
	}
}

// A meddler is a runtime whose clusters call meddle once, after the first
// rules are added and before Rift hears of it.
type meddler struct {
	cluster.Runtime
	meddle func(cluster.Cluster)
}

func (m meddler) Create(ctx context.Context, spec cluster.Spec) (cluster.Cluster, error) {
	c, err := m.Runtime.Create(ctx, spec)
	return meddled{c, sync.OnceFunc(func() { m.meddle(c) })}, err
}

type meddled struct {
	cluster.Cluster
	meddle func()
}

func (m meddled) Change(remove []int, add []nemesis.Rule) (cluster.Inspection, error) {
	defer m.meddle()
	return m.Cluster.Change(remove, add)
}

// play runs a scenario on a runtime, with seed 1.
func play(t testing.TB, runtime cluster.Runtime, scenario string) *rundir.Result {
	t.Helper()
	dir := t.TempDir()
	file := filepath.Join(dir, "scenario.yaml")
	check(t, os.WriteFile(file, []byte(scenario), 0o600))
	job := must(launch.Prepare(must(rift.Plan(file, rift.Options{Seed: new(uint64(1))}))(t)[0], "", nil))(t)
	job.Runtime, job.Dir = runtime, filepath.Join(dir, "run")
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	return must(launch.Run(ctx, job))(t)
}

func TestMeddlingGivesUnknown(t *testing.T) {
	const scenario = `
workload: {clients: 2}
duration: 600ms
faults: [{at: 100ms, for: 400ms, partition: {from: n1, to: clients}}]`
	testenv.Program(t, "iptables-nft")
	testenv.Program(t, "nsenter")
	for _, name := range runtimes {
		t.Run(name, func(t *testing.T) {
			runtime := need(t, name)
			for _, c := range []struct{ name, args, want string }{
				{"removed", "-D OUTPUT 1", "its rule for n1→clients is gone"},
				{"never healed", "-A OUTPUT -p tcp --sport 0 -j DROP", "should have passed, and was blocked"},
			} {
				t.Run(c.name, func(t *testing.T) {
					result := play(t, meddler{runtime, func(in cluster.Cluster) {
						if out, err := iptables(t, in, "n1", strings.Fields(c.args)...); err != nil || out != "" {
							t.Errorf("iptables: %v: %s", err, out)
						}
					}}, scenario)
					evidence := result.Checks[checker.Evidence]
					if result.Status != rundir.Inconclusive || result.Verdict != checker.Unknown || !strings.Contains(fmt.Sprint(evidence), c.want) {
						t.Errorf("status %d, verdict %s, want unknown because %q: %+v", result.Status, result.Verdict, c.want, result.Checks)
					}
				})
			}
		})
	}
}
