//go:build !linux

package execclient

import "os/exec"

// startTethered can end only the program itself here. If this process is killed, the
// program learns of it from the end of its input.
func startTethered(cmd *exec.Cmd) (release func(), err error) {
	return func() { _ = cmd.Process.Kill() }, cmd.Start() // It may have ended already.
}
