package compose

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"
	"github.com/docker/docker/api/types/mount"

	"github.com/rift-harness/rift/internal/cluster"
)

// attach gives a host its service's volumes, secrets and configs. Every run starts
// on new volumes, and none writes to this machine's files:
//
//   - What one node alone may write is its data. If that is a directory of this
//     machine, the node gets a copy.
//   - A volume that several nodes share is one for the run.
//   - The rest of this machine's files are read-only.
func (p *Project) attach(h *cluster.Host, s types.ServiceConfig, services, jobs []string, node func(string) string) error {
	service := h.Service
	service.Prepared, service.Files, service.HostConfig.Tmpfs = map[string]cluster.Origin{}, map[string]string{}, map[string]string{}
	add := func(m mount.Mount) { service.HostConfig.Mounts = append(service.HostConfig.Mounts, m) }
	for _, entry := range s.Tmpfs {
		target, options, _ := strings.Cut(entry, ":")
		service.HostConfig.Tmpfs[path.Clean(target)] = options
	}
	for _, v := range s.Volumes {
		if err := p.refuseVolume(v); err != nil {
			return p.errorAt(fmt.Errorf("%s: %w", v.Target, err), "services", s.Name, "volumes")
		}
		target, users, fillers := path.Clean(v.Target), p.mounting(v, services), p.mounting(v, jobs)
		info, missing := os.Stat(v.Source)
		entries, _ := os.ReadDir(v.Source) // One that cannot be listed is taken to have files.
		own := !service.Job && !v.ReadOnly && len(users) <= 1
		// Compose makes a missing directory, and services then use it as they would a volume.
		blank := errors.Is(missing, fs.ErrNotExist) || (entries != nil && len(entries) == 0 && len(users)+len(fillers) > 1)
		switch {
		case v.Type == types.VolumeTypeTmpfs:
			options := cmp.Or(v.Tmpfs, &types.ServiceVolumeTmpfs{})
			add(mount.Mount{Type: mount.TypeTmpfs, Target: target, TmpfsOptions: &mount.TmpfsOptions{SizeBytes: int64(options.Size), Mode: fs.FileMode(options.Mode)}})
		case v.Type == types.VolumeTypeBind && !blank:
			if add(mount.Mount{Type: mount.TypeBind, Source: v.Source, Target: target, ReadOnly: true}); own && missing == nil && info.IsDir() {
				h.Data = append(h.Data, target)
			}
		case v.Type == types.VolumeTypeBind && missing != nil && v.ReadOnly && len(fillers) == 0:
			return p.errorAt(fmt.Errorf("there is no %s to mount", v.Source), "services", s.Name, "volumes")
		case own:
			h.Data = append(h.Data, target)
			for _, job := range fillers {
				if _, before := p.Needed([]string{s.Name}); !slices.Contains(before, job.Job) {
					return p.errorAt(fmt.Errorf("%s is this node's data, which the job %s can share only if it completes before the node starts", target, job.Job), "services", s.Name, "volumes")
				}
				service.Prepared[target] = cluster.Origin{Job: node(job.Job), Dir: job.Dir}
			}
		default:
			name := sha256.Sum256([]byte(cmp.Or(v.Source, s.Name+":"+target)))
			add(mount.Mount{Type: mount.TypeVolume, Source: fmt.Sprintf("%x", name[:6]), Target: target, ReadOnly: v.ReadOnly})
		}
	}
	for _, secret := range s.Secrets {
		target := cmp.Or(secret.Target, secret.Source)
		if !path.IsAbs(target) {
			target = "/run/secrets/" + target
		}
		if err := p.attachFile(service, types.FileObjectConfig(p.Secrets[secret.Source]), target); err != nil {
			return p.errorAt(err, "secrets", secret.Source)
		}
	}
	for _, config := range s.Configs {
		if err := p.attachFile(service, types.FileObjectConfig(p.Configs[config.Source]), path.Join("/", cmp.Or(config.Target, config.Source))); err != nil {
			return p.errorAt(err, "configs", config.Source)
		}
	}
	return nil
}

func (p *Project) refuseVolume(v types.ServiceVolumeConfig) error {
	declared := p.Volumes[v.Source]
	switch info, err := os.Stat(v.Source); {
	case !path.IsAbs(v.Target):
		return errors.New("this is no absolute path; Compose takes a name of one letter for a Windows drive")
	case v.Type == types.VolumeTypeTmpfs:
	case v.Type == types.VolumeTypeBind && err == nil && !info.IsDir() && !info.Mode().IsRegular():
		return errors.New("a socket or a device of this machine would be a way out of the cluster")
	case v.Type == types.VolumeTypeBind:
	case v.Type != types.VolumeTypeVolume:
		return fmt.Errorf("a mount of type %s cannot be honoured", v.Type)
	case v.Volume != nil && v.Volume.Subpath != "":
		return errors.New("subpath cannot be honoured")
	case bool(declared.External) && v.ReadOnly:
		return errors.New("every run starts on new volumes, so the files of an external one would be missing: mount them from a directory")
	}
	return nil
}

// mounting returns where each of those services has the same volume or directory.
func (p *Project) mounting(v types.ServiceVolumeConfig, services []string) (all []cluster.Origin) {
	for _, name := range services {
		volumes := p.Services[name].Volumes
		if i := slices.IndexFunc(volumes, func(other types.ServiceVolumeConfig) bool { return other.Source == v.Source }); i >= 0 && v.Source != "" {
			all = append(all, cluster.Origin{Job: name, Dir: volumes[i].Target})
		}
	}
	return all
}

func (p *Project) attachFile(service *cluster.Service, f types.FileObjectConfig, target string) error {
	if f.External {
		return errors.New("an external one cannot be honoured: give it a file")
	} else if f.File == "" {
		service.Files[target] = cmp.Or(f.Content, p.Environment[f.Environment])
		return nil
	}
	service.HostConfig.Mounts = append(service.HostConfig.Mounts, mount.Mount{Type: mount.TypeBind, Source: f.File, Target: target, ReadOnly: true})
	_, err := os.Stat(f.File)
	return err
}
