package compose_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rift-harness/rift/internal/compose"
	"github.com/rift-harness/rift/internal/redact"
)

// plan reads a project of those files.
func plan(t *testing.T, files map[string]string) (map[string]*compose.Service, error) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		} else if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	p, err := compose.Load([]string{filepath.Join(dir, "compose.yaml")})
	if err != nil {
		return nil, err
	}
	services, jobs := p.Needed(p.ServiceNames())
	return p.Plan(services, jobs, strings.ToLower)
}

func TestRefusalsNameTheKeyAndItsLine(t *testing.T) {
	for setting, want := range map[string]string{
		"privileged: true":                             "compose.yaml:4: services.a.privileged: this cannot be honoured",
		"network_mode: host":                           "compose.yaml:4: services.a.network_mode",
		"deploy: {replicas: 3}":                        "compose.yaml:4: services.a.deploy: each service is one node",
		"networks: {default: {ipv4_address: 1.2.3.4}}": "compose.yaml:4: services.a.networks: ipv4_address",
		"volumes: [/dev/null:/x]":                      "compose.yaml:4: services.a.volumes: /x: a socket or a device",
		"volumes: ['./typo:/certs:ro']":                "compose.yaml:4: services.a.volumes: there is no ",
		"ports:\n    - 80:80\n    - 81:http":           "compose.yaml:6: services.a.ports: invalid containerPort: http",
		"ports: [70000]":                               "compose.yaml:4: services.a.ports: invalid containerPort",
		"ports: ['1.2.3:80:80']":                       "compose.yaml:4: services.a.ports: invalid IP address",
		"imagee: b":                                    "compose.yaml:4: services.a.imagee",
		"depends_on: [b]":                              `compose.yaml:2: services.a: service "a" depends on undefined service "b"`,
		"env_file: missing.env":                        "missing.env",
	} {
		if _, err := plan(t, map[string]string{"compose.yaml": "services:\n  a:\n    image: a\n    " + setting + "\n"}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %s", setting, err, want)
		}
	}
}

func TestOnlyWhatOneNodeWritesIsItsData(t *testing.T) {
	all, err := plan(t, map[string]string{"own/old": "", "conf/c": "", "compose.yaml": `
services:
  a:
    image: a
    depends_on: {Prepare: {condition: service_completed_successfully}}
    volumes: [one:/one, both:/both, /anonymous, ./own:/own, ./conf:/conf, ./absent:/absent]
  b: {image: a, volumes: [both:/both, ./conf:/conf]}
  Prepare: {image: a, volumes: [one:/work]}
volumes: {one: , both: }
`})
	if err != nil {
		t.Fatal(err)
	}
	a := all["a"].Host
	if want := []string{"/one", "/anonymous", "/own", "/absent"}; !slices.Equal(a.Data, want) || all["b"].Host.Data != nil || all["Prepare"].Host.Data != nil {
		t.Errorf("the data is %v, %v and %v, want %v for a alone", a.Data, all["b"].Host.Data, all["Prepare"].Host.Data, want)
	}
	if from := a.Service.Prepared["/one"]; from.Job != "prepare" || from.Dir != "/work" {
		t.Errorf("/one comes from %+v", from)
	}
	for _, m := range a.Service.HostConfig.Mounts {
		if m.Type == "bind" && !m.ReadOnly {
			t.Errorf("a node can write to %s", m.Source)
		}
	}
}

func TestValuesOfEnvironmentFilesAndSecretsAreHidden(t *testing.T) {
	_, err := plan(t, map[string]string{
		".env": "\ufeffFROM_DOT=dotted-value\r\n", "a.env": "URL=db://u:in%2Durl@h/d\nWIDE=grüße!\nSITE='somewhere far'\nDB_PASS=pw1\nREPLICAS=3\nEMPTY_PASSWORD=yes\n", "token": "s3cr3t\n",
		"compose.yaml": "services: {a: {image: a, env_file: a.env, secrets: [token]}}\nsecrets: {token: {file: token}}\n",
	})
	if err != nil {
		t.Fatal(err)
	}
	if got, want := redact.Secrets(`dotted-value somewhere+far pw1 s3cr3t in-url gr\u00fc\u00dfe! 3 yes`), strings.Repeat(redact.Hidden+" ", 6)+"3 yes"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestABadEnvironmentFileIsNotQuoted(t *testing.T) {
	for _, name := range []string{".env", "a.env"} {
		for _, text := range []string{"A=1\nPASS=\"sesame\n", "A=1\nsesame!=x\n", "A=${sesame\n"} {
			files := map[string]string{"compose.yaml": "services: {a: {image: a, env_file: a.env}}", "a.env": ""}
			files[name] = text
			if _, err := plan(t, files); err == nil || strings.Contains(err.Error(), "sesame") || !strings.Contains(err.Error(), name) {
				t.Errorf("%q in %s gave %v", text, name, err)
			}
		}
	}
}
