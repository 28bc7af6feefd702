package execclient

import (
	"sync"

	"github.com/tidwall/gjson"
)

// keyGroups remembers the Raft group that any client's last answer gave for each
// key. A call that times out has no answer, and matters most to its group.
type keyGroups struct {
	mu    sync.Mutex
	byKey map[string]string
}

// maxKeyGroups bounds the memory of a long run, in which most keys have retired.
const maxKeyGroups = 1 << 16

func (k *keyGroups) of(key string) string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.byKey[key]
}

// noteGroup takes in the group that an answer names, if it names one.
func (c *client) noteGroup(key, answer string) {
	group := gjson.Get(answer, "group").String()
	if group == "" || group == c.lastGroup {
		return
	}
	if c.lastGroup = group; key == "" {
		return
	}
	k := c.groups
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.byKey == nil || len(k.byKey) == maxKeyGroups {
		k.byKey = map[string]string{}
	}
	k.byKey[key] = group
}

// LastGroup implements [workloads.Grouped].
func (c *client) LastGroup() string { return c.lastGroup }
