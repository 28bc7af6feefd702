package httpclient

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/rift-harness/rift/internal/adapt"
	"github.com/rift-harness/rift/internal/redact"
	"github.com/rift-harness/rift/workloads"
)

const (
	maxResponse  = 64 << 20
	maxRedirects = 3
)

var errTooManyRedirects = fmt.Errorf("redirected more than %d times", maxRedirects)

// Driver is a [workloads.Driver] for the API.
func (a API) Driver(t workloads.Target) (workloads.Client, error) {
	if err := a.Validate(slices.Sorted(maps.Keys(t.Options)), t.User+t.Password != ""); err != nil {
		return nil, err
	}
	requests := a.requests()
	return adapt.Client(newClient(a, requests, t), slices.Collect(maps.Keys(requests))), nil
}

func newClient(a API, requests map[adapt.F]*Request, t workloads.Target) *client {
	options := map[string]string{"user": t.User, "password": t.Password}
	maps.Copy(options, t.Options)
	// A header that carries the password, such as a token, takes the place of basic authentication.
	for _, text := range a.Headers {
		if strings.Contains(text, "{password") {
			t.User, t.Password = "", ""
		}
	}
	t.Options = options
	return &client{
		api: a, requests: requests, target: t, patterns: map[string]*regexp.Regexp{},
		transport: Transport(t),
		conns:     map[string]*http.ClientConn{},
	}
}

// OwnCopy implements [adapt.Carrier].
func (c *client) OwnCopy() (adapt.Carrier, error) {
	if c.api.OwnCopy == nil {
		return nil, fmt.Errorf("%w: the system file's client has no own_copy", errors.ErrUnsupported)
	}
	own := newClient(c.api, c.api.OwnCopy.requests(), c.target)
	own.local = true
	return own, nil
}

// A client holds its connections itself. The pool of http.Transport would send
// a request again if it thought that harmless, and hide whether it was sent.
type client struct {
	api       API
	requests  map[adapt.F]*Request
	target    workloads.Target
	local     bool // whether only this node may answer
	patterns  map[string]*regexp.Regexp
	transport *http.Transport
	conns     map[string]*http.ClientConn // by address; more than one only after redirects
}

type response struct {
	status int
	header http.Header
	body   string
}

func (r response) String() string {
	return fmt.Sprintf("%d %.200q", r.status, strings.TrimSpace(redact.Secrets(r.body)))
}

func notApplied(err error) error { return fmt.Errorf("%w: %w", workloads.ErrNotApplied, err) }

func (c *client) Carry(ctx context.Context, call adapt.Call) (adapt.Answer, error) {
	described := c.requests[call.F]
	if call.F == adapt.CAS && call.Old == workloads.Absent && c.api.Create != nil {
		described = c.api.Create
	}
	if described == nil {
		return adapt.Answer{}, notApplied(fmt.Errorf("the system file has no %s request", call.F))
	}
	if described == c.api.CAS && c.api.versioned() {
		return c.swapByVersion(ctx, call)
	}
	answer, _, err := c.send(ctx, described, values{call: call})
	return answer, err
}

// send makes a request and follows its redirects. It also returns the last response.
func (c *client) send(ctx context.Context, described *Request, v values) (none adapt.Answer, r response, err error) {
	v.options = c.target.Options
	request, err := described.build(ctx, c.target, c.api.Headers, v)
	if err != nil {
		return none, r, notApplied(err)
	}
	for range maxRedirects + 1 {
		if r, err = c.exchange(request); err != nil {
			return none, r, err
		}
		if !c.matches(c.api.Redirect, r) {
			answer, err := c.interpret(v.call.F, described, r)
			return answer, r, err
		}
		location := r.header.Get("Location")
		if c.local {
			return none, r, notApplied(fmt.Errorf("asked for its own copy, the node redirected to %.200q", location))
		}
		if request, err = redirect(c.target, request, location); err != nil {
			return none, r, notApplied(err)
		}
	}
	return none, r, notApplied(errTooManyRedirects)
}

// exchange sends a request once.
func (c *client) exchange(request *http.Request) (response, error) {
	conn, err := c.connect(request.Context(), request.URL.Host)
	if err != nil {
		return response{}, notApplied(err)
	}
	reply, err := conn.RoundTrip(request)
	if err != nil {
		conn.Close()
		return response{}, err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(http.MaxBytesReader(nil, reply.Body, maxResponse))
	if err != nil || reply.Close {
		conn.Close()
	}
	if err != nil {
		return response{}, err
	}
	return response{reply.StatusCode, reply.Header, string(body)}, nil
}

func (c *client) connect(ctx context.Context, address string) (*http.ClientConn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if conn := c.conns[address]; conn != nil && conn.Err() == nil {
		return conn, nil
	}
	conn, err := c.transport.NewClientConn(ctx, scheme(c.target), address)
	if err == nil {
		c.conns[address] = conn
	}
	return conn, err
}

func (c *client) Close() error {
	for _, conn := range c.conns {
		conn.Close()
	}
	return nil
}

func (c *client) matches(list []Match, r response) bool {
	return slices.ContainsFunc(list, func(m Match) bool {
		if c.patterns[m.Body] == nil {
			c.patterns[m.Body] = regexp.MustCompile(m.Body) // Validate has compiled it once.
		}
		return m.Status == r.status && c.patterns[m.Body].MatchString(r.body) && m.matchesJSON(r.body)
	})
}

func (c *client) interpret(f adapt.F, described *Request, r response) (adapt.Answer, error) {
	switch {
	case c.matches(described.Absent, r):
		return adapt.Answer{Rejected: f.Conditional(), Known: true}, nil
	case c.matches(described.Rejected, r):
		if described.Saw == nil {
			return adapt.Answer{Rejected: true}, nil
		}
		a, err := described.Saw.find(f, r.body)
		if a.Rejected = true; err != nil {
			err = notApplied(fmt.Errorf("rejected, and saw: %w", err))
		}
		return a, err
	case c.matches(c.api.NotApplied, r):
		return adapt.Answer{}, notApplied(errors.New(r.String()))
	case !c.matches(described.OK, r) && (len(described.OK) > 0 || r.status/100 != 2):
		return adapt.Answer{}, fmt.Errorf("%s got %v", f, r)
	case !f.Reads():
		return adapt.Answer{}, nil
	case described.Result == nil:
		return Source{}.find(f, r.body)
	}
	return described.Result.find(f, r.body)
}

// find never takes a missing value for an absent key: a mistyped path would
// then look like a store that loses every write.
func (s Source) find(f adapt.F, body string) (a adapt.Answer, err error) {
	switch {
	case s.JSON == "" && !f.Lists():
		a = adapt.Answer{Known: true, Value: workloads.Value(strings.TrimRight(body, "\r\n"))} // Rift writes no line ends, and servers add one.
		if f == adapt.Count {
			a.Value = workloads.Value(strings.TrimSpace(body))
		}
	case !gjson.Valid(body):
		return a, fmt.Errorf("the response is not JSON: %.200q", body)
	case s.JSON == "":
		a, err = adapt.ParseJSON(f, gjson.Parse(body))
	case !gjson.Get(body, s.JSON).Exists():
		return a, fmt.Errorf("the response has nothing at %s: %.200s", s.JSON, body)
	default:
		a, err = adapt.ParseJSON(f, gjson.Get(body, s.JSON))
	}
	if s.Base64 {
		err = errors.Join(err, decode(&a.Value))
		for i := 0; err == nil && i < len(a.Values); i++ {
			err = decode(&a.Values[i])
		}
	}
	return a, err
}

func decode(v *workloads.Value) error {
	text, err := base64.StdEncoding.DecodeString(string(*v))
	*v = workloads.Value(text)
	return err
}
