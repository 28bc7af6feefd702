package testenv

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"
)

// Sandbox skips the test unless this user may make a sandbox.
func Sandbox(t testing.TB) {
	t.Helper()
	cmd := exec.Command("/bin/true")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:   syscall.CLONE_NEWUSER,
		Unshareflags: syscall.CLONE_NEWNS, // takes a right inside the new user namespace
		UidMappings:  []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
	}
	if err := cmd.Run(); err != nil {
		t.Skipf("this machine forbids user namespaces: %v", err)
	}
}

// Exclusive is Alone for a test of the longer suite.
func Exclusive(t testing.TB) {
	t.Helper()
	Long(t)
	Alone(t)
}

// Alone waits until no other test of the same `go test` command holds the
// machine, and holds it until this one and its subtests end. Packages are
// tested side by side, and a starved cluster proves nothing.
func Alone(t testing.TB) {
	t.Helper()
	// An abstract socket is a lock that leaves no file, and dies with its holder.
	name := fmt.Sprintf("@rift-test-%d", os.Getppid())
	for deadline := time.Now().Add(20 * time.Minute); ; time.Sleep(20 * time.Millisecond) {
		lock, err := net.Listen("unix", name)
		if err == nil {
			t.Cleanup(func() { lock.Close() })
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("wait for other tests' clusters: %v", err)
		}
	}
}
