package system

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/rift-harness/rift/internal/redact"
	"github.com/rift-harness/rift/workloads"
)

// Limits on the files that an [Access] names.
const maxPEM, maxLogin = 4 << 20, 8 << 10

// Credentials are the certificates, users and passwords of a system, as read
// on this machine.
type Credentials struct {
	system *System
	parts  []credential // in the order of entrances

	// Aliases are the other names of the nodes that a Compose file describes, by node.
	Aliases map[string][]string
}

type credential struct {
	entrance
	config         *tls.Config
	user, password string
}

// ReadCredentials reads the files and variables that the system names, and has
// their secrets hidden in all that Rift prints or saves from now on.
func (s *System) ReadCredentials() (*Credentials, error) {
	all := &Credentials{system: s, Aliases: map[string][]string{}}
	if err := s.hideKeys(); err != nil {
		return nil, err
	}
	for _, e := range s.entrances() {
		c := credential{entrance: e}
		var err error
		if e.TLS != nil {
			var key string
			if c.config, key, err = e.TLS.read(); err != nil {
				return nil, s.ErrorAt(fmt.Errorf("tls: %s: %w", key, err), e.under("tls", key)...)
			}
		}
		if u := e.User; u != nil {
			if c.user = u.Name; u.Name == "" {
				c.user, err = readLogin(u.File, u.Env)
			}
			if err != nil {
				return nil, s.ErrorAt(fmt.Errorf("user: %w", err), e.under("user")...)
			}
		}
		if p := e.Password; p != nil {
			if c.password, err = readLogin(p.File, p.Env); err != nil {
				return nil, s.ErrorAt(fmt.Errorf("password: %w", err), e.under("password")...)
			}
			redact.AddPassword(c.user, c.password)
		}
		all.parts = append(all.parts, c)
	}
	return all, nil
}

// read also returns the key of the setting that an error is about.
func (t *TLS) read() (_ *tls.Config, key string, _ error) {
	config := &tls.Config{InsecureSkipVerify: t.SkipVerify}
	if t.CA != "" {
		authorities, err := readFile(t.CA, maxPEM)
		if config.RootCAs = x509.NewCertPool(); err == nil && !config.RootCAs.AppendCertsFromPEM(authorities) {
			err = fmt.Errorf("%s holds no certificate in PEM", t.CA)
		}
		if err != nil {
			return nil, "ca", err
		}
	}
	if t.Cert == "" {
		return config, "", nil
	}
	chain, err := readFile(t.Cert, maxPEM)
	if err == nil && !x509.NewCertPool().AppendCertsFromPEM(chain) {
		err = fmt.Errorf("%s holds no certificate in PEM", t.Cert)
	}
	if err != nil {
		return nil, "cert", err
	}
	private, err := readFile(t.Key, maxPEM)
	if err != nil {
		return nil, "key", err
	}
	pair, err := tls.X509KeyPair(chain, private)
	if err != nil {
		return nil, "key", fmt.Errorf("%s is not the unencrypted key of %s: %w", t.Key, t.Cert, err)
	}
	if leaf, now := pair.Leaf, time.Now(); now.Before(leaf.NotBefore) || now.After(leaf.NotAfter) {
		return nil, "cert", fmt.Errorf("%s is valid only from %s to %s", t.Cert, leaf.NotBefore.Format(time.RFC3339), leaf.NotAfter.Format(time.RFC3339))
	}
	redact.AddKey(private)
	config.Certificates = []tls.Certificate{pair}
	// Go would hold back a certificate of another authority than the node asks for,
	// and the node would then log that there was none.
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	return config, "", nil
}

// readFile refuses a pipe or a device, which might never end, and could not be
// read again for the next run.
func readFile(path string, limit int64) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, errors.Unwrap(err))
	} else if !info.Mode().IsRegular() || info.Size() > limit {
		return nil, fmt.Errorf("%s is not a regular file of at most %d KiB", path, limit>>10)
	}
	return os.ReadFile(path)
}

func readLogin(file, variable string) (string, error) {
	text, source := os.Getenv(variable), "the environment variable "+variable
	if file != "" {
		data, err := readFile(file, maxLogin)
		if err != nil {
			return "", err
		}
		text, source = strings.TrimRight(string(data), "\r\n"), file
	}
	switch {
	case text == "" && file == "":
		return "", fmt.Errorf("%s is empty or not set", source)
	case text == "" || len(text) > maxLogin || strings.ContainsAny(text, "\r\n\x00"):
		return "", fmt.Errorf("%s should hold one line of text", source)
	}
	return text, nil
}

// Password returns the client's.
func (all *Credentials) Password() string { return all.parts[0].password }

// Apply gives a target the TLS and the login of the part of the file under the
// keys, such as "status". What a part does not set, it takes from the client or
// else the status, if that uses the same port. An HTTP request takes the
// client's login only if the driver is http.
func (all *Credentials) Apply(t workloads.Target, n Node, keys ...string) (workloads.Target, error) {
	s := all.system
	own := all.parts[slices.IndexFunc(all.parts, func(c credential) bool { return slices.Equal(c.keys, keys) })]
	secure, login := own, own
	for _, other := range all.parts {
		if lends := other.keys[0] == "client" || other.keys[0] == "status"; lends && own.keys[0] != "client" && s.Port(other.port) == s.Port(own.port) {
			if secure.TLS == nil {
				secure = other
			}
			// A login for another protocol may harm a page: etcd refuses a request that has it.
			forDriver := own.keys[0] == "status" && !s.Status.Uses((*Field).InPage)
			if !login.login() && (other.keys[0] != "client" || s.Client.Driver == HTTPDriver || forDriver) {
				login = other
			}
		}
	}
	if t.User, t.Password = login.user, login.password; secure.TLS == nil {
		return t, nil
	}
	t.ServerNames = map[string]string{}
	for _, m := range append([]workloads.Member{n.Member}, n.members...) {
		other := n
		other.Member = m
		name, err := s.expand(secure.TLS.ServerName, other, secure.under("tls", "server_name")...)
		if err != nil {
			return t, err
		}
		if t.ServerNames[m.Address] = cmp.Or(name, m.Address); name == "" && s.Compose != nil {
			t.ServerNames[m.Address] = m.Name
		}
	}
	t.TLS = secure.config.Clone()
	t.TLS.ServerName = t.ServerNames[n.Address]
	if s.Compose != nil && secure.TLS.ServerName == "" && !secure.TLS.SkipVerify {
		t.TLS.InsecureSkipVerify, t.TLS.VerifyConnection = true, all.verifyByAlias(t.TLS.RootCAs)
	}
	return t, nil
}

// verifyByAlias verifies a certificate as Go would, but for any of the names that
// a service's clients may know it by. On a published port that is localhost.
func (all *Credentials) verifyByAlias(authorities *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		leaf, options := state.PeerCertificates[0], x509.VerifyOptions{DNSName: state.ServerName, Roots: authorities, Intermediates: x509.NewCertPool()}
		for _, certificate := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(certificate)
		}
		for _, name := range slices.Concat(all.Aliases[state.ServerName], []string{"localhost", "127.0.0.1"}) {
			if leaf.VerifyHostname(name) == nil {
				options.DNSName = name
			}
		}
		if _, err := leaf.Verify(options); err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
		}
		return nil
	}
}

// Check finds the mistakes in server names, and a password that is also
// written out in the system file or in a scenario, which is given as JSON. A run
// saves both files as they are.
func (all *Credentials) Check(n Node, scenario []byte) error {
	file, err := json.Marshal(all.system)
	if err != nil {
		return err
	}
	for _, c := range all.parts {
		if _, err := all.Apply(workloads.Target{}, n, c.keys...); err != nil {
			return err
		}
		if c.password == "" {
			continue
		}
		word := regexp.MustCompile(`(^|[^\pL\pN])` + regexp.QuoteMeta(strings.ToValidUTF8(c.password, "\uFFFD")) + `($|[^\pL\pN])`)
		for _, f := range [][]byte{file, scenario} {
			if keys, found := findValue(gjson.ParseBytes(f), word); found {
				return all.system.ErrorAt(fmt.Errorf("the password is also written out under %s, which every run saves: use {{.Password}} there, or choose another password",
					strings.Join(keys, ".")), c.under("password")...)
			}
		}
	}
	return nil
}

// findValue returns the keys of the first text that matches. It passes over the
// names of the files and variables that hold secrets.
func findValue(v gjson.Result, pattern *regexp.Regexp) (keys []string, found bool) {
	if v.Type != gjson.JSON {
		return nil, v.Type == gjson.String && pattern.MatchString(v.Str)
	}
	v.ForEach(func(key, item gjson.Result) bool {
		if !item.IsObject() || (key.Str != "tls" && key.Str != "password") {
			keys, found = findValue(item, pattern)
			keys = append([]string{key.String()}, keys...)
		}
		return !found
	})
	return keys, found
}
