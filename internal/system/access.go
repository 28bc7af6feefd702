package system

import (
	"errors"
	"path/filepath"
	"slices"
)

// Access is what a port asks of those who connect. It names files and
// variables, and never holds a secret, because a run saves its system file.
type Access struct {
	TLS      *TLS      `json:"tls,omitempty"`
	User     *User     `json:"user,omitempty"`
	Password *Password `json:"password,omitempty"`
}

// TLS names files in PEM. They count from the file that names them.
type TLS struct {
	CA   string `json:"ca,omitempty"` // this machine's authorities, if empty
	Cert string `json:"cert,omitempty"`
	Key  string `json:"key,omitempty"`
	// ServerName is a template of the name in a node's certificate; its address, if empty.
	ServerName string `json:"server_name,omitempty"`
	SkipVerify bool   `json:"skip_verify,omitempty"`
}

// A Password says where one is kept.
type Password struct {
	File string `json:"file,omitempty"`
	Env  string `json:"env,omitempty"`
}

// UnmarshalText refuses a password that is written out, without repeating it.
func (*Password) UnmarshalText([]byte) error {
	return errors.New("every run saves this file, so say where the password is kept: {file: PATH} or {env: NAME}")
}

// A User is a name, or says where one is kept.
type User struct {
	Name string `json:"name,omitempty"`
	File string `json:"file,omitempty"`
	Env  string `json:"env,omitempty"`
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (u *User) UnmarshalText(text []byte) error {
	u.Name = string(text)
	return nil
}

// An entrance is a part of the file that connects to a port.
type entrance struct {
	Access
	port string
	keys []string
}

// entrances lists the client first and the status second, which is the order in
// which the others borrow from them.
func (s *System) entrances() []entrance {
	all := []entrance{{s.Client.Access, s.Client.Port, []string{"client"}}}
	if s.Status != nil {
		all = append(all, entrance{s.Status.Access, s.Status.Port, []string{"status"}})
	}
	for _, c := range s.configs() {
		if c.Ready != nil {
			all = append(all, entrance{c.Ready.Access, c.Ready.Port, c.Under("ready")})
		}
	}
	for _, name := range s.ActionNames() {
		if a, keys := s.Action(name); a.HTTP != nil {
			all = append(all, entrance{a.HTTP.Access, a.HTTP.Port, append(keys, "http")})
		}
	}
	return all
}

func (e entrance) under(keys ...string) []string { return slices.Concat(e.keys, keys) }

// validateAccess opens no file, since a saved run must load on a machine that
// lacks them. It makes their paths absolute, so that a replay finds them.
func (s *System) validateAccess() error {
	for _, e := range s.entrances() {
		var err error
		locate := func(path *string, keys ...string) {
			if *path != "" && !filepath.IsAbs(*path) && err == nil {
				*path, err = filepath.Abs(filepath.Join(s.source.Nearest(e.under(keys...)...).Dir, *path))
			}
		}
		if t := e.TLS; t != nil {
			if (t.Cert == "") != (t.Key == "") {
				return s.ErrorAt(errors.New("cert and key go together"), e.under("tls")...)
			} else if t.SkipVerify && t.CA != "" {
				return s.ErrorAt(errors.New("with skip_verify, ca would not be used: leave out one of them"), e.under("tls")...)
			}
			locate(&t.CA, "tls", "ca")
			locate(&t.Cert, "tls", "cert")
			locate(&t.Key, "tls", "key")
		}
		if u := e.User; u != nil {
			if countTrue(u.Name != "", u.File != "", u.Env != "") != 1 {
				return s.ErrorAt(errors.New("user takes a name, {file: PATH} or {env: NAME}"), e.under("user")...)
			}
			locate(&u.File, "user", "file")
		}
		if p := e.Password; p != nil {
			if countTrue(p.File != "", p.Env != "") != 1 {
				return s.ErrorAt(errors.New("password takes one of file and env"), e.under("password")...)
			}
			locate(&p.File, "password", "file")
		}
		if err != nil {
			return s.ErrorAt(err, e.keys...)
		}
	}
	return nil
}

// login reports whether the part has a user or a password of its own.
func (a Access) login() bool { return a.User != nil || a.Password != nil }
