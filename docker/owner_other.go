//go:build !linux

package docker

// An owner names a run's controller. Here none can be seen, so a run is taken to
// live for as long as its containers run.
type owner string

func ownerOf(int) owner                  { return "" }
func (owner) alive() (alive, known bool) { return false, false }
