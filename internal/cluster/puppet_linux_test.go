package cluster_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/rpc"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/cluster"
)

// A Puppet is a node's program that makes the system calls that a test asks for.
type Puppet struct{ backwards, ticks atomic.Int64 }

const puppetVariable = "RIFT_TEST_PUPPET"

func servePuppet(dir string) error {
	unix.Umask(0)
	listener, err := net.Listen("tcp4", fmt.Sprint(":", echoPort))
	if err := errors.Join(err, os.Chdir(dir), rpc.Register(new(Puppet))); err != nil {
		return err
	}
	fmt.Println("listening")
	rpc.Accept(listener)
	return errors.New("the listener closed")
}

// A Call is something to do in the data directory.
type Call struct {
	Op, Path, To string
	At, Length   int64
	Data         []byte
	Mode         uint32
}

func (c Call) String() string {
	return fmt.Sprintf("%s %s %s at %d, %d bytes", c.Op, c.Path, c.To, c.At, c.Length+int64(len(c.Data)))
}

func (*Puppet) Do(c Call, _ *bool) error {
	flags := os.O_RDWR
	switch c.Op {
	case "mkdir":
		return unix.Mkdir(c.Path, c.Mode)
	case "remove":
		return os.Remove(c.Path)
	case "rename":
		return unix.Rename(c.Path, c.To)
	case "exchange":
		return unix.Renameat2(unix.AT_FDCWD, c.Path, unix.AT_FDCWD, c.To, unix.RENAME_EXCHANGE)
	case "link":
		return os.Link(c.Path, c.To)
	case "symlink":
		return os.Symlink(c.To, c.Path)
	case "setxattr":
		return unix.Setxattr(c.Path, c.To, c.Data, int(c.Mode))
	case "removexattr":
		return unix.Removexattr(c.Path, c.To)
	case "sync":
		unix.Sync()
		return nil
	case "become":
		return errors.Join(os.Chmod(".", 0o777), unix.Setuid(int(c.Mode)))
	case "append":
		flags = os.O_WRONLY | os.O_CREATE | os.O_APPEND
	case "tmpfile":
		flags |= unix.O_TMPFILE
	case "create":
		flags |= os.O_CREATE | os.O_EXCL
	case "fsync", "fdatasync", "syncfs":
		flags = os.O_RDONLY
	case "write-dsync":
		flags |= unix.O_DSYNC
	}
	fd, err := unix.Open(c.Path, flags|unix.O_CLOEXEC, c.Mode)
	if err != nil {
		return err
	}
	switch c.Op {
	case "flock": // locks are held until the process ends
		return unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB)
	case "ofd-lock":
		return unix.FcntlFlock(uintptr(fd), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK})
	}
	defer unix.Close(fd)
	switch c.Op {
	case "write", "write-dsync":
		_, err = unix.Pwrite(fd, c.Data, c.At)
	case "append":
		_, err = unix.Write(fd, c.Data)
	case "tmpfile": // it is written and synced, and then given its name if it is to have one
		_, err = unix.Write(fd, c.Data)
		if err = errors.Join(err, unix.Fsync(fd)); err == nil && c.To != "" {
			err = unix.Linkat(unix.AT_FDCWD, fmt.Sprint("/proc/self/fd/", fd), unix.AT_FDCWD, c.To, unix.AT_SYMLINK_FOLLOW)
		}
	case "syncfs":
		err = unix.Syncfs(fd)
	case "truncate":
		err = unix.Ftruncate(fd, c.At)
	case "fallocate":
		err = unix.Fallocate(fd, c.Mode, c.At, c.Length)
	case "fsync":
		err = unix.Fsync(fd)
	case "fdatasync":
		err = unix.Fdatasync(fd)
	case "munmap": // not unix.Munmap, whose own lock would keep a second call from the kernel
		var page unsafe.Pointer
		if page, err = unix.MmapPtr(fd, 0, nil, 1, unix.PROT_WRITE, unix.MAP_SHARED); err == nil {
			*(*byte)(page) = 1
			err = unix.MunmapPtr(page, 1)
		}
	case "mmap", "mmap-msync": // the pages stay mapped, and dirty, until the process ends
		var pages []byte
		if pages, err = unix.Mmap(fd, 0, int(c.At)+len(c.Data), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED); err == nil {
			if copy(pages[c.At:], c.Data); c.Op == "mmap-msync" {
				err = unix.Msync(pages, unix.MS_SYNC)
			}
		}
	}
	return err
}

// An Entry is a file or a directory. Tests tell them apart by their modes.
type Entry struct {
	Mode uint32
	Data string
}

func (*Puppet) List(_ bool, all *map[string]Entry) error {
	return filepath.Walk(".", func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		var data []byte
		if !info.IsDir() {
			data, err = os.ReadFile(path)
		}
		(*all)[path] = Entry{uint32(info.Mode().Perm()), string(data)}
		return err
	})
}

// Xattrs returns a file's extended attributes. It asks for each size first, as getfattr does.
func (*Puppet) Xattrs(path string, all *map[string]string) error {
	read := func(get func([]byte) (int, error)) (string, error) {
		size, err := get(nil)
		if err != nil {
			return "", err
		}
		buf := make([]byte, size)
		_, err = get(buf)
		return string(buf), err
	}
	names, err := read(func(buf []byte) (int, error) { return unix.Listxattr(path, buf) })
	for name := range strings.FieldsFuncSeq(names, func(r rune) bool { return r == 0 }) {
		value, failure := read(func(buf []byte) (int, error) { return unix.Getxattr(path, name, buf) })
		(*all)[name], err = value, errors.Join(err, failure)
	}
	return err
}

// Times are what a process makes of its clocks.
type Times struct {
	Wall             time.Time
	Monotonic        time.Duration
	Ticks, Backwards int64
}

var started = time.Now()

func (p *Puppet) Times(_ bool, t *Times) error {
	*t = Times{time.Now(), time.Since(started), p.ticks.Load(), p.backwards.Load()}
	return nil
}

const tick = 100 * time.Millisecond

// Tick counts the firings of a ticker from now on.
func (p *Puppet) Tick(bool, *bool) error {
	go func() {
		for range time.Tick(tick) {
			p.ticks.Add(1)
		}
	}()
	return nil
}

// Spin reads the monotonic clock without a break, and counts its steps back.
func (p *Puppet) Spin(bool, *bool) error {
	go func() {
		for last := time.Since(started); ; {
			now := time.Since(started)
			if now < last {
				p.backwards.Add(1)
			}
			last = now
		}
	}()
	return nil
}

// Spawn starts a program, which shares the puppet's output.
func (*Puppet) Spawn(binary string, _ *bool) error {
	cmd := exec.Command(binary)
	cmd.Stdout = os.Stdout
	return cmd.Start()
}

// A stage is a cluster of puppets, with disks and clocks that can be harmed.
type stage struct {
	cluster.Cluster
	programs []cluster.Program
}

func newStage(t testing.TB, runtime cluster.Runtime, spec cluster.Spec, others ...string) stage {
	t.Helper()
	spec.Nodes = trace.Uniform(2, "").Nodes
	var programs []cluster.Program
	for _, binary := range append([]string{must(os.Executable())(t)}, others...) {
		programs = append(programs, cluster.Program{Binary: binary})
	}
	spec.Hosts = cluster.Alike(spec.Nodes, programs...)
	if err := runtime.Supports(spec); err != nil {
		t.Skip(err)
	}
	s := stage{must(runtime.Create(t.Context(), spec))(t), programs}
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

// A reporter is a test or a property.
type reporter interface {
	Helper()
	Fatalf(format string, args ...any)
}

// A puppet is the test's end of one.
type puppet struct {
	*rpc.Client
	t      reporter
	output *bufio.Reader
	kill   func()
}

func (p puppet) check(err error) {
	if p.t.Helper(); err != nil {
		p.t.Fatalf("%v", err)
	}
}

func (s stage) raise(t reporter, node string, program int) puppet {
	t.Helper()
	p := puppet{t: t}
	output, wait, err := s.Start(node, cluster.Process{Program: s.programs[program], Env: []string{puppetVariable + "=" + s.DataDir(node)}})
	p.check(err)
	p.output = bufio.NewReader(output)
	if line, _ := p.output.ReadString('\n'); line != "listening\n" {
		t.Fatalf("the puppet said %q", line)
	}
	conn, err := s.Dial(context.Background(), node, "tcp", fmt.Sprint(s.Address(node), ":", echoPort))
	p.check(err)
	p.Client = rpc.NewClient(conn)
	p.kill = sync.OnceFunc(func() {
		p.check(s.Signal(node, cluster.Kill))
		if exit, err := wait(); exit != "signal SIGKILL" {
			t.Fatalf("the puppet ended with %q: %v", exit, err)
		}
		p.Close()
		output.Close()
	})
	return p
}

func (p puppet) try(c Call) error { return p.Call("Puppet.Do", c, new(bool)) }

func (p puppet) do(calls ...Call) {
	p.t.Helper()
	for _, c := range calls {
		if err := p.try(c); err != nil {
			p.t.Fatalf("%v: %v", c, err)
		}
	}
}

func (p puppet) list() (all map[string]Entry) {
	p.t.Helper()
	p.check(p.Call("Puppet.List", true, &all))
	return all
}

func (p puppet) times() (t Times) {
	p.t.Helper()
	p.check(p.Call("Puppet.Times", true, &t))
	return t
}
