package diskfault

import (
	"github.com/rift-harness/rift/checker/trace"
)

// A Survey says where a store keeps its data.
type Survey struct {
	Files     int    // in the data directory, that may hold data
	Elsewhere string // a file outside it that is likelier to hold data than any of them
	Empty     string // what the directory holds, if it has never been seen to hold more than pid files and the like
	Blind     string // why the store's writes could not be watched
}

// Missed returns the impact of a fault on the data directory, if the data is
// not there.
func (s Survey) Missed() (impact trace.Impact, missed bool) {
	switch {
	case s.Elsewhere != "":
		impact.Elsewhere, impact.Text = s.Elsewhere, "kept its data outside the data directory, in "+s.Elsewhere
	case s.Blind != "":
		impact.Text = "may keep its data anywhere, since Rift could not " + s.Blind
	case s.Empty != "":
		impact.Text = "had no data in the data directory, which held " + s.Empty
	}
	return impact, impact.Text != ""
}

// Device is the kernel's end of FUSE.
const Device = "/dev/fuse"
