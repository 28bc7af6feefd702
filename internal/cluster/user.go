package cluster

import (
	"cmp"
	"fmt"
	"os/user"
	"strconv"
	"strings"
)

// LookupUser returns the ids that USER or USER:GROUP stands for where the caller
// runs. Each part is a name or a number. The group is by default the user's own,
// or the same number if the user has no account.
func LookupUser(text string) (uid, gid int, err error) {
	name, group, _ := strings.Cut(text, ":")
	if isID(name) {
		if account, err := user.LookupId(name); err == nil {
			group = cmp.Or(group, account.Gid)
		}
	} else if account, err := user.Lookup(name); err == nil {
		name, group = account.Uid, cmp.Or(group, account.Gid)
	} else {
		return 0, 0, fmt.Errorf("there is no user %q: name one that /etc/passwd has, such as nobody, or give a number", name)
	}
	if group = cmp.Or(group, name); !isID(group) {
		found, err := user.LookupGroup(group)
		if err != nil {
			return 0, 0, fmt.Errorf("there is no group %q: name one that /etc/group has, or give a number", group)
		}
		group = found.Gid
	}
	if uid, err = strconv.Atoi(name); err == nil {
		gid, err = strconv.Atoi(group)
	}
	return uid, gid, err
}

func isID(text string) bool {
	_, err := strconv.ParseUint(text, 10, 31)
	return err == nil
}
