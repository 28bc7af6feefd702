package docker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/pkg/stdcopy"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/nemesis/agent"
)

// streamed is the [carrier] to any daemon, through the Engine API alone. A volume of
// the run has Rift's binary, the keepers' sockets, and a copy of what the nodes mount.
// All else crosses the standard input and output of the clients' container, whose
// relay ends when they do, and takes the nodes with it.
type streamed struct {
	*run
	relay *agent.Relay
}

func (s *streamed) volume() mount.Mount {
	return mount.Mount{Type: mount.TypeVolume, Source: s.name + "-rift", Target: riftDir, VolumeOptions: &mount.VolumeOptions{Labels: s.labels}}
}

func (s *streamed) Close() error {
	if s.relay == nil {
		return nil
	}
	_ = s.relay.Close() // The connection may be lost already.
	return nil
}

func (s *streamed) open(ctx context.Context, _ *node, nodes []*node) (func() (*agent.Peer, error), error) {
	if len(s.spec.Guest.Writable) > 0 {
		return nil, errors.New("the command workload runs a program of this machine, so it needs the sandbox or a Docker daemon that shares this machine's files")
	}
	image, err := s.agentImage(ctx)
	if err != nil {
		return nil, err
	}
	// The daemon fills the volume from the image, so the binary crosses the network only once.
	name := s.containerName(trace.Clients, 0)
	config, hostConfig := s.configure(&node{name: trace.Clients, images: []nodeImage{image}}, 0, "", []mount.Mount{s.volume()})
	config.AttachStdin, config.OpenStdin, config.StdinOnce, hostConfig.LogConfig.Type = true, true, true, "none"
	if err := s.createWithVolumes(ctx, name, config, hostConfig); err != nil {
		return nil, fmt.Errorf("create container %s: %w", name, err)
	}
	attached, err := s.api.ContainerAttach(context.WithoutCancel(ctx), name, container.AttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true})
	if err != nil {
		return nil, fmt.Errorf("attach to container %s: %w", name, err)
	}
	output, sink := io.Pipe()
	said := make(chan []byte, 1)
	go func() {
		var complaints bytes.Buffer
		_, err := stdcopy.StdCopy(sink, &complaints, attached.Reader)
		said <- bytes.TrimSpace(complaints.Bytes())
		sink.CloseWithError(err)
	}()
	if s.relay, err = agent.NewRelay(attachment{output, attached.Conn}); err != nil {
		return nil, err
	} else if err := s.api.ContainerStart(ctx, name, container.StartOptions{}); err != nil {
		return nil, fmt.Errorf("start container %s: %w", name, err)
	}
	peer, err := s.relay.Agent(ctx)
	if err != nil && len(said) > 0 {
		return nil, fmt.Errorf("container %s did not come up; it said: %s", name, <-said)
	} else if err != nil {
		return nil, err
	}
	// Podman fills a volume only as its container starts, and only if it is still empty.
	return func() (*agent.Peer, error) { return peer, nil }, s.copyMounts(ctx, name, nodes)
}

// An attachment is a container's standard output and input.
type attachment struct {
	*io.PipeReader
	input io.WriteCloser
}

func (a attachment) Write(p []byte) (int, error) { return a.input.Write(p) }
func (a attachment) Close() error                { return errors.Join(a.input.Close(), a.PipeReader.Close()) }

func (s *streamed) listen(ctx context.Context, name string) ([]mount.Mount, func(context.Context) (*agent.Peer, error), error) {
	volume := s.volume()
	volume.ReadOnly, volume.VolumeOptions.NoCopy = true, true
	accept, err := s.relay.Listen(ctx, path.Join(socketsDir, name))
	return []mount.Mount{volume}, accept, err
}
