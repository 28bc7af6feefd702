package docker

import (
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/docker/cli/cli/config"
)

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	} else if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
}

func TestTheDaemonIsFoundAsTheDockerCommandFindsIt(t *testing.T) {
	ping := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Api-Version", "1.54") })
	plain, secure := httptest.NewServer(ping), httptest.NewUnstartedServer(ping)
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer plain.Close()
	defer secure.Close()
	open, closed := "tcp://"+plain.Listener.Addr().String(), "tcp://"+secure.Listener.Addr().String()

	dir, empty := t.TempDir(), t.TempDir()
	defer config.SetDir(config.Dir())
	config.SetDir(dir)
	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}))
	write(t, filepath.Join(dir, "ca.pem"), ca)
	id := func(name string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(name))) }
	for name, e := range map[string]endpoint{"plain": {Host: open}, "signed": {Host: closed}, "unchecked": {Host: closed, SkipTLSVerify: true}} {
		write(t, filepath.Join(dir, "contexts/meta", id(name), "meta.json"), fmt.Sprintf(`{"Endpoints": {"docker": {"Host": %q, "SkipTLSVerify": %t}}}`, e.Host, e.SkipTLSVerify))
	}
	write(t, filepath.Join(dir, "contexts/tls", id("signed"), "docker/ca.pem"), ca)

	for name, c := range map[string]struct {
		host, context, verify, tls, certificates string
		refused                                  bool
	}{
		"certificates beside the configuration": {host: closed, verify: "1"},
		"a certificate that nobody signed":      {host: closed, verify: "1", certificates: empty, refused: true},
		"no TLS where it was asked for":         {host: open, verify: "1", refused: true},
		"TLS without a check":                   {host: closed, tls: "1", certificates: empty},
		"certificates alone ask for no TLS":     {host: open, certificates: dir},
		"a host without a scheme":               {host: plain.Listener.Addr().String()},
		"a host goes before a context":          {host: open, context: "missing"},
		"a context ignores the variables":       {context: "plain", verify: "1", certificates: dir},
		"a context with certificates":           {context: "signed"},
		"a context that skips the check":        {context: "unchecked"},
	} {
		t.Run(name, func(t *testing.T) {
			for variable, value := range map[string]string{
				"HOST": c.host, "CONTEXT": c.context, "TLS_VERIFY": c.verify, "TLS": c.tls, "CERT_PATH": c.certificates, "API_VERSION": "",
			} {
				t.Setenv("DOCKER_"+variable, value)
			}
			api, err := connect(t.Context())
			if (err != nil) != c.refused {
				t.Fatalf("got %v, want refused = %t", err, c.refused)
			} else if err != nil {
				return
			}
			defer api.Close()
			if version := api.ClientVersion(); version < "1.44" {
				t.Errorf("the API version is %s, which Engine 29 refuses", version)
			}
		})
	}
}
