package probe

import (
	"errors"
	"fmt"
	"slices"

	dto "github.com/prometheus/client_model/go"
	"github.com/tidwall/gjson"

	"github.com/rift-harness/rift/internal/system"
	"github.com/rift-harness/rift/workloads"
)

// An answer is all that a node gave at one look.
type answer struct {
	sources
	statuses []workloads.Status
	rows     []map[string]string
}

// maxName bounds a group's name, which is in every sample.
const maxName = 100

// divide returns the sources of each group that the node shows, in the node's order.
func (p *Probe) divide(a answer) (parts []sources, err error) {
	if len(a.rows) > 0 {
		a.row = a.rows[0]
	}
	if len(a.statuses) > 0 {
		a.driver = a.statuses[0]
	}
	switch d := p.system.Status.Groups; {
	case d != nil:
		parts, err = a.divideBy(d, p.system.Status.Role)
	case len(a.rows) > 1:
		err = fmt.Errorf("the query gave %d rows: if each is a Raft group, say `groups: {column: NAME}`", len(a.rows))
	case len(a.statuses) > 0:
		for _, a.driver = range a.statuses {
			a.group = a.driver.Group
			parts = append(parts, a.sources)
		}
	default:
		parts = []sources{a.sources}
	}
	if err == nil {
		err = validateParts(parts, p.system.Status.Groups != nil)
	}
	if err != nil {
		return nil, p.system.ErrorAt(err, "status", "groups")
	}
	return parts, nil
}

func (a answer) divideBy(d *system.Division, role *system.Field) (parts []sources, _ error) {
	add := func(name string, page []byte) {
		part := a.sources
		part.group, part.page = name, page
		parts = append(parts, part)
	}
	switch {
	case d.Label != "":
		a.label, a.parsed = d.Label, map[string][]*dto.Metric{}
		found, err := a.series(role.Metric)
		if err != nil {
			return nil, err
		}
		for _, m := range found {
			add(labelValue(m, d.Label), a.page)
		}
	case d.JSON != "":
		a.shared = a.page
		gjson.GetBytes(a.page, d.JSON).ForEach(func(key, member gjson.Result) bool {
			if d.Name != "" {
				key = member.Get(d.Name)
			}
			add(key.String(), []byte(member.Raw))
			return len(parts) <= system.MaxGroups
		})
	case d.Match != "":
		matches := a.matches["groups"].FindAllSubmatchIndex(a.page, system.MaxGroups+1)
		for i, m := range matches {
			end := len(a.page)
			if i+1 < len(matches) {
				end = matches[i+1][0]
			}
			a.shared = a.page[:matches[0][0]]
			add(string(a.page[max(m[2], 0):max(m[3], 0)]), a.page[m[0]:end])
		}
	default:
		for _, a.row = range a.rows {
			add(a.row[d.Column], a.page)
		}
	}
	if len(parts) == 0 {
		return nil, fmt.Errorf("the node shows no group; its page starts %.100q", a.page)
	}
	return parts, nil
}

func validateParts(parts []sources, named bool) error {
	if len(parts) > system.MaxGroups {
		return fmt.Errorf("the node shows more than %d groups: narrow the status to those of the workload", system.MaxGroups)
	}
	for i, part := range parts {
		switch {
		case part.group == "" && (named || len(parts) > 1):
			return errors.New("the node shows a group without a name")
		case len(part.group) > maxName:
			return fmt.Errorf("a group's name has %d bytes, and starts %.40q", len(part.group), part.group)
		case slices.ContainsFunc(parts[:i], func(other sources) bool { return other.group == part.group }):
			return fmt.Errorf("the node shows group %q twice", part.group)
		}
	}
	return nil
}
