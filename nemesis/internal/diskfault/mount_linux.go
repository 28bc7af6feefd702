package diskfault

import (
	"errors"
	"fmt"
	"io"
	"log"
	"runtime"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// Mount mounts the disk in a mount namespace, and takes over its descriptor.
// The disk leaves the namespace that it was in.
func (d *Disk) Mount(namespace int) error {
	if d.namespace >= 0 {
		if err := errors.Join(d.unmount(), unix.Close(d.namespace)); err != nil {
			return err
		}
	}
	d.namespace = namespace
	return d.mount()
}

func (d *Disk) mount() error {
	device, err := unix.Open(Device, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("open %s: %w", Device, err)
	}
	err = d.inNamespace(func() error {
		if d.backing < 0 {
			if err := d.takeDirectory(); err != nil {
				return err
			}
		}
		options := fmt.Sprintf("fd=%d,rootmode=%o,user_id=0,group_id=0,allow_other,default_permissions", device, unix.S_IFDIR)
		return unix.Mount("rift", d.path, "fuse", unix.MS_NOSUID|unix.MS_NODEV, options)
	})
	if err != nil {
		unix.Close(device)
		return fmt.Errorf("mount FUSE on %s: %w", d.path, err)
	}
	d.mu.Lock()
	d.session = newSession(d)
	d.mu.Unlock()
	server, err := fuse.NewServer(d.session, fmt.Sprint("/dev/fd/", device), &fuse.MountOptions{
		MaxBackground: 64, DisableReadDirPlus: true, DisableSplice: true,
		ExplicitDataCacheControl: true, // nothing changes behind the kernel's back
		// Without this, the kernel asks for security.capability before every write.
		ExtraCapabilities: fuse.CAP_HANDLE_KILLPRIV_V2,
		Logger:            log.New(io.Discard, "", 0),
		// A store must not be blamed for an error that no fault asked for.
		PanicHandler: func(reason any) fuse.Status { panic(reason) },
	})
	if err == nil {
		go server.Serve()
	}
	return err
}

// takeDirectory opens the directory before the first mount hides it.
func (d *Disk) takeDirectory() (err error) {
	if d.backing, err = unix.Open(d.path, unix.O_DIRECTORY|unix.O_CLOEXEC, 0); err != nil {
		return err
	}
	var stat unix.Stat_t
	err = unix.Fstat(d.backing, &stat)
	d.tree.root = d.tree.newInode(stat.Mode, fuse.Owner{Uid: stat.Uid, Gid: stat.Gid})
	d.tree.root.links, d.tree.root.parent = 1, d.tree.root
	return err
}

func (d *Disk) unmount() error {
	if err := d.inNamespace(func() error { return unix.Unmount(d.path, unix.MNT_DETACH) }); err != nil {
		return fmt.Errorf("unmount %s: %w", d.path, err)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, n := range d.session.known {
		n.lookups = 0
		d.release(n)
	}
	d.session = nil
	return nil
}

// inNamespace runs do on a thread that enters the mount namespace, and ends there.
func (d *Disk) inNamespace(do func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		err := unix.Unshare(unix.CLONE_FS)
		if err == nil {
			err = unix.Setns(d.namespace, unix.CLONE_NEWNS)
		}
		if err == nil {
			err = do()
		}
		done <- err
	}()
	return <-done
}
