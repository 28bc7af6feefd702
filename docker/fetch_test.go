package docker

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/docker/cli/cli/config"
	"github.com/docker/docker/api/types/registry"
)

func TestAPullHasOnlyTheLoginOfItsOwnRegistry(t *testing.T) {
	dir := t.TempDir()
	defer config.SetDir(config.Dir())
	config.SetDir(dir)
	saved := `{"auths": {"https://index.docker.io/v1/": {"auth": "aHViOnB3"}, "127.0.0.1:5000": {"auth": "b3duOnB3"}}}`
	if err := os.WriteFile(filepath.Join(dir, "config.json"), []byte(saved), 0o600); err != nil {
		t.Fatal(err)
	}
	for image, want := range map[string]string{"team/store:1": "hub", "127.0.0.1:5000/store": "own", "other.example/store": ""} {
		header, err := registryLogin(image)
		if login, _ := registry.DecodeAuthConfig(header); err != nil || login.Username != want {
			t.Errorf("%s is pulled as %+v, want %q: %v", image, login, want, err)
		}
	}
}
