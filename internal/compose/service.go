package compose

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/compose-spec/compose-go/v2/types"
	"github.com/docker/docker/api/types/container"

	"github.com/rift-harness/rift/internal/cluster"
)

// A Service is what one service needs of a runtime, and of the controller.
type Service struct {
	Host      cluster.Host // but for its programs
	DependsOn map[string]Condition
	Restart   Restart
}

// A Condition is how far a service must have come before another starts.
type Condition string

// The conditions beside that of having started.
const (
	Healthy   Condition = types.ServiceConditionHealthy
	Completed Condition = types.ServiceConditionCompletedSuccessfully
)

// A Restart is a service's policy for a process that ends by itself.
type Restart string

// After reports whether a process that ended so is started again.
func (r Restart) After(exit string) bool {
	return r == "always" || r == "unless-stopped" || r == "any" || (strings.HasPrefix(string(r), "on-failure") && exit != "exit status 0")
}

// The keys of a service that Rift honours, and those that have no bearing on a
// store which nothing outside the cluster can reach.
var (
	honoured = strings.Fields(`build cap_add cap_drop command configs container_name cpus cpuset depends_on deploy domainname
		entrypoint env_file environment group_add healthcheck hostname image links mem_limit networks pids_limit profiles
		read_only restart secrets security_opt shm_size stop_signal sysctls tmpfs ulimits user volumes working_dir`)
	passedOver = strings.Fields(`annotations attach cpu_shares develop dns dns_opt dns_search expose extra_hosts init label_file labels
		logging mem_reservation platform ports pull_policy stdin_open stop_grace_period tty`)
)

// Plan returns those services and jobs, by name. node gives each its host's name.
func (p *Project) Plan(services, jobs []string, node func(service string) string) (map[string]*Service, error) {
	all, used := map[string]*Service{}, slices.Concat(services, jobs)
	for _, name := range used {
		s := p.Services[name]
		if key, err := refuse(s); err != nil {
			return nil, p.errorAt(err, "services", name, key)
		}
		planned := &Service{Host: p.host(s), DependsOn: map[string]Condition{}, Restart: Restart(s.Restart)}
		if d := s.Deploy; d != nil && d.RestartPolicy != nil {
			planned.Restart = Restart(cmp.Or(d.RestartPolicy.Condition, "any"))
		}
		for other, d := range s.DependsOn {
			if isJob := slices.Contains(jobs, other); !slices.Contains(used, other) && d.Required {
				return nil, p.errorAt(fmt.Errorf("the system file has %s under none of services, kinds and jobs", other), "services", name, "depends_on")
			} else if Condition(d.Condition) == Completed && !isJob && d.Required {
				return nil, p.errorAt(fmt.Errorf("%s is to complete, so the system file must have it under jobs", other), "services", name, "depends_on")
			} else if slices.Contains(used, other) {
				planned.DependsOn[node(other)] = Condition(d.Condition)
			}
		}
		planned.Host.Service.Job = slices.Contains(jobs, name)
		if err := p.attach(&planned.Host, s, services, jobs, node); err != nil {
			return nil, err
		}
		all[name] = planned
	}
	return all, nil
}

// refuse returns a key whose value Rift cannot honour, and why.
func refuse(s types.ServiceConfig) (key string, err error) {
	var set map[string]json.RawMessage
	text, err := json.Marshal(s)
	if err = errors.Join(err, json.Unmarshal(text, &set)); err != nil {
		return "", err
	}
	if s.GetScale() != 1 {
		return map[bool]string{true: "deploy", false: "scale"}[s.Scale == nil], errors.New("each service is one node: give each replica a service of its own")
	}
	for _, key := range slices.Sorted(maps.Keys(set)) {
		if !slices.Contains(honoured, key) && !slices.Contains(passedOver, key) && key != "scale" && !strings.HasPrefix(key, "x-") {
			return key, errors.New("this cannot be honoured in a cluster that Rift isolates. Remove it, or list an override file under `compose` that sets it to !reset")
		}
	}
	for _, n := range s.Networks {
		if n != nil && n.Ipv4Address+n.Ipv6Address != "" {
			return "networks", errors.New("ipv4_address and ipv6_address cannot be honoured, since Rift gives out the addresses: have the services use each other's names")
		}
	}
	for _, option := range s.SecurityOpt {
		if strings.HasPrefix(option, "seccomp") && !strings.HasSuffix(option, "unconfined") {
			return "security_opt", errors.New("a seccomp profile cannot be honoured, since Rift's own process in the container would be under it")
		}
	}
	if d := s.Deploy; d != nil && d.Resources.Reservations != nil && len(d.Resources.Reservations.Devices) > 0 {
		return "deploy", errors.New("devices cannot be honoured")
	}
	if b := s.Build; b != nil && (b.DockerfileInline != "" || len(b.Secrets)+len(b.SSH)+len(b.AdditionalContexts) > 0) {
		return "build", errors.New("dockerfile_inline, secrets, ssh and additional_contexts cannot be honoured: build the image first, and name it under `image`")
	}
	return "", nil
}

// host returns all of a service but its volumes.
func (p *Project) host(s types.ServiceConfig) cluster.Host {
	service := &cluster.Service{
		Config: container.Config{
			Image: cmp.Or(s.Image, p.Name+"-"+s.Name), Entrypoint: []string(s.Entrypoint), Cmd: []string(s.Command),
			WorkingDir: s.WorkingDir, Hostname: s.Hostname, Domainname: s.DomainName,
		},
		HostConfig: container.HostConfig{
			CapAdd: s.CapAdd, CapDrop: s.CapDrop, GroupAdd: s.GroupAdd, ReadonlyRootfs: s.ReadOnly, SecurityOpt: s.SecurityOpt,
			ShmSize: int64(s.ShmSize), Sysctls: s.Sysctls, Resources: resources(s),
		},
	}
	for _, name := range slices.Sorted(maps.Keys(s.Environment)) {
		if value := s.Environment[name]; value != nil {
			service.Config.Env = append(service.Config.Env, name+"="+*value)
		}
	}
	if h := s.HealthCheck; h != nil {
		service.Config.Healthcheck = &container.HealthConfig{Test: h.Test, Timeout: time.Duration(*cmp.Or(h.Timeout, new(types.Duration)))}
		if h.Disable {
			service.Config.Healthcheck.Test = []string{"NONE"}
		}
	}
	// One service often builds the image that the others only name.
	for _, name := range p.ServiceNames() {
		if other := p.Services[name]; other.Build != nil && (name == s.Name || (s.Build == nil && other.Image == s.Image)) {
			service.Build = buildArguments(other.Build)
		}
	}
	return cluster.Host{User: s.User, StopSignal: s.StopSignal, Aliases: p.aliases(s), Service: service}
}

func resources(s types.ServiceConfig) container.Resources {
	r := container.Resources{Memory: int64(s.MemLimit), NanoCPUs: int64(s.CPUS * 1e9), CpusetCpus: s.CPUSet, PidsLimit: &s.PidsLimit}
	if d := s.Deploy; d != nil && d.Resources.Limits != nil {
		limits := d.Resources.Limits
		r.Memory, r.NanoCPUs = cmp.Or(int64(limits.MemoryBytes), r.Memory), cmp.Or(int64(limits.NanoCPUs*1e9), r.NanoCPUs)
		r.PidsLimit = new(cmp.Or(limits.Pids, s.PidsLimit))
	}
	for name, u := range s.Ulimits {
		r.Ulimits = append(r.Ulimits, &container.Ulimit{Name: name, Soft: int64(cmp.Or(u.Single, u.Soft)), Hard: int64(cmp.Or(u.Single, u.Hard))})
	}
	return r
}

func buildArguments(b *types.BuildConfig) (args []string) {
	for _, name := range slices.Sorted(maps.Keys(b.Args)) {
		if value := b.Args[name]; value != nil {
			args = append(args, "--build-arg="+name+"="+*value)
		}
	}
	if b.Target != "" {
		args = append(args, "--target="+b.Target)
	}
	if b.Network != "" {
		args = append(args, "--network="+b.Network)
	}
	file := b.Dockerfile
	if filepath.IsAbs(b.Context) && !filepath.IsAbs(file) { // A context may also be a URL.
		file = filepath.Join(b.Context, file)
	}
	return append(args, "--file="+file, "--", b.Context)
}

// aliases returns every name by which Compose lets other services find one.
func (p *Project) aliases(s types.ServiceConfig) []string {
	names := []string{s.Name, s.Hostname, s.ContainerName, p.Name + "-" + s.Name + "-1", p.Name + "_" + s.Name + "_1"}
	if s.DomainName != "" {
		names = append(names, cmp.Or(s.Hostname, s.Name)+"."+s.DomainName)
	}
	for key, n := range s.Networks {
		if names = append(names, s.Name+"."+p.Networks[key].Name); n != nil {
			names = append(names, n.Aliases...)
		}
	}
	for _, other := range p.Services {
		for _, link := range other.Links {
			if target, alias, _ := strings.Cut(link, ":"); target == s.Name {
				names = append(names, alias)
			}
		}
	}
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool { return name == "" })
}
