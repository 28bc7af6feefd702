package system

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/rift-harness/rift/internal/compose"
	"github.com/rift-harness/rift/nemesis"
)

// supportKind has the services that the named ones depend on, and that no kind lists.
const supportKind = "support"

// NodeOf returns the name of a service's node. Selectors are in lower case, and
// have words of their own.
func NodeOf(service string) string {
	name := strings.ToLower(service)
	if nemesis.IsSelectorWord(name) {
		return name + "-1"
	}
	return name
}

// NodeServices returns the services that are nodes.
func (s *System) NodeServices() (all []string) {
	for _, k := range s.kinds() {
		all = append(all, k.Services...)
	}
	return all
}

// LoadCompose reads the system's Compose files.
func (s *System) LoadCompose() (*compose.Project, error) {
	project, err := compose.Load(s.Compose, slices.Concat(s.NodeServices(), s.Jobs)...)
	if err != nil {
		return nil, s.ErrorAt(err, "compose")
	}
	return project, nil
}

// resolveCompose fills in which services are nodes and which are jobs. A saved
// run has both lists, so it opens without the Compose files.
func (s *System) resolveCompose() (err error) {
	if len(s.Compose) == 0 {
		return nil
	}
	for i, file := range s.Compose {
		if !filepath.IsAbs(file) {
			s.Compose[i] = Locate("./"+file, "", s.source.Dir)
		}
	}
	if s.Services != nil && s.Jobs != nil {
		return nil
	}
	project, err := s.LoadCompose()
	if err != nil {
		return err
	}
	listed := slices.Concat(s.NodeServices(), s.Jobs)
	wanted := listed
	if s.Services == nil {
		wanted = project.ServiceNames()
	}
	rest, jobs := project.Needed(wanted)
	isListed := func(name string) bool { return slices.Contains(listed, name) }
	rest, s.Jobs = slices.DeleteFunc(rest, isListed), append(append([]string{}, s.Jobs...), slices.DeleteFunc(jobs, isListed)...)
	switch support := s.Kinds[supportKind]; {
	case s.Services == nil:
		s.Services = append([]string{}, rest...)
	case support != nil:
		support.Services = append(support.Services, rest...)
	case len(rest) > 0:
		s.Kinds[supportKind] = &Kind{Services: rest, Needs: "all", NodeConfig: NodeConfig{keys: []string{"services"}}}
	}
	_, err = project.Plan(s.NodeServices(), s.Jobs, NodeOf)
	return err
}

var serviceName = regexp.MustCompile(`^\w[\w.-]*$`)

func (s *System) validateCompose() error {
	if len(s.Compose) == 0 {
		if len(s.NodeServices())+len(s.Services)+len(s.Jobs) > 0 {
			return s.ErrorAt(errors.New("services and jobs are those of a Compose file, and `compose` names none"), "services")
		}
		return nil
	}
	for _, k := range s.kinds() {
		rest := *k.config
		rest.Ready, rest.Data, rest.keys = nil, nil, nil
		if !reflect.ValueOf(rest).IsZero() || k.Count != 0 || len(k.Services) == 0 {
			return s.ErrorAt(errors.New("the Compose file says how its services run: beside it, a kind lists `services`, and nodes take only `ready` and `data`"), k.config.keys...)
		}
	}
	var nodes []string
	for _, service := range slices.Concat(s.NodeServices(), s.Jobs) {
		if len(service) > 63 || !serviceName.MatchString(service) {
			return s.ErrorAt(fmt.Errorf("%q is no service's name of at most 63 characters", service), "services")
		} else if slices.Contains(nodes, NodeOf(service)) {
			return s.ErrorAt(fmt.Errorf("%s is listed twice among services, kinds and jobs, or in two letter cases", service), "services")
		}
		nodes = append(nodes, NodeOf(service))
	}
	return nil
}
