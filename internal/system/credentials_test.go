package system_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rift-harness/rift/internal/system"
	"github.com/rift-harness/rift/internal/testenv"
	"github.com/rift-harness/rift/workloads"
)

// unlock reads a system file in dir, whose client's settings start on line 5.
func unlock(t *testing.T, dir, rest string) (*system.Credentials, system.Node, error) {
	path := filepath.Join(dir, "store.yaml")
	if err := os.WriteFile(path, []byte("binary: store\nports: {client: 1, page: 2, other: 3}\nclient:\n  driver: etcd\n  "+rest), 0o600); err != nil {
		t.Fatal(err)
	}
	s, err := system.Read(path)
	if err != nil {
		return nil, system.Node{}, err
	}
	node := s.Nodes(s.Topology(2), func(node string) string { return "10.0.0." + node[1:] }, nil)[1]
	c, err := s.ReadCredentials()
	if err == nil {
		err = c.Check(node, []byte(`{"about": "opens with open-sesame"}`))
	}
	return c, node, err
}

func TestWrongCredentials(t *testing.T) {
	dir := testenv.Certificates(t)
	t.Setenv("PASSWORD", "hunter2")
	t.Setenv("IN_SCENARIO", "open-sesame")
	for text, want := range map[string]string{
		"tls: {ca: none.pem}":                                 "tls: ca: cannot read " + filepath.Join(dir, "none.pem"),
		"tls: {ca: client.key}":                               "client.key holds no certificate",
		"tls: {ca: .}":                                        "not a regular file",
		"tls: {ca: ca.pem, skip_verify: true}":                "ca would not be used",
		"tls: {cert: client.pem}":                             "cert and key go together",
		"tls: {cert: client.key, key: client.pem}":            "tls: cert: ",
		"tls: {cert: client.pem, key: node.key}":              "node.key is not the unencrypted key of",
		"tls: {cert: expired.pem, key: expired.key}":          "expired.pem is valid only from",
		"tls: {server_name: '{{.Nome}}'}":                     "Nome",
		"password: hunter2":                                   "say where the password is kept",
		"password: {}":                                        "one of file and env",
		"password: {env: NO_SUCH_PASSWORD}":                   "NO_SUCH_PASSWORD is empty or not set",
		"password: {file: client.key}":                        "should hold one line",
		"user: {file: none}":                                  "user: cannot read",
		"password: {env: PASSWORD}\nargs: ['--pass=hunter2']": "also written out under args",
		"password: {env: IN_SCENARIO}":                        "also written out under about",
	} {
		_, _, err := unlock(t, dir, text)
		if err == nil || !strings.Contains(err.Error(), "store.yaml:5: ") || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want line 5 and %q", text, err, want)
		}
	}
}

func TestCredentialsFollowThePort(t *testing.T) {
	t.Setenv("PASSWORD", "hunter2")
	c, node, err := unlock(t, testenv.Certificates(t), `tls: {ca: ca.pem, server_name: "{{.Name}}.test"}
  user: alice
  password: {env: PASSWORD}
status: {port: page, tls: {}, user: carol}
ready: {path: /}
admin:
  page: {http: {port: page, path: /}}
  other: {http: {port: other, path: /}}
  own: {http: {path: /, user: bob}}`)
	if err != nil {
		t.Fatal(err)
	}
	for keys, want := range map[string]string{
		"client": "alice:hunter2@n2.test", "ready": ":@n2.test", "status": "carol:@10.0.0.2",
		"admin page http": "carol:@10.0.0.2", "admin other http": ":@", "admin own http": "bob:@n2.test",
	} {
		target, err := c.Apply(workloads.Target{}, node, strings.Fields(keys)...)
		got := target.User + ":" + target.Password + "@"
		if target.TLS != nil && !target.TLS.InsecureSkipVerify {
			got += target.TLS.ServerName
		}
		if err != nil || got != want {
			t.Errorf("%s: got %s, %v, want %s", keys, got, err, want)
		}
	}
}
