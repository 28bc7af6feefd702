package sql

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/rift-harness/rift/workloads"
)

// A script is a session that fails the statements which start with a word.
type script struct {
	failures map[string]error
	sent     []string // the first word of each statement
	dialled  []string
}

func (s *script) begin(ctx context.Context, _ string) error {
	_, err := s.query(ctx, "BEGIN")
	return err
}

func (s *script) query(_ context.Context, statement string, _ ...string) ([]string, error) {
	word := strings.Fields(statement)[0]
	s.sent = append(s.sent, word)
	return nil, s.failures[word]
}

func (s *script) client(t *testing.T, server *dialect, options map[string]string) *client {
	t.Helper()
	d := *server
	d.connect = func(context.Context, net.Conn, login) (session, error) { return s, nil }
	c, err := d.driver(workloads.Target{
		Node: "n2", Address: "127.0.0.2:5", Members: []workloads.Member{{Name: "n1", Address: "127.0.0.1"}}, Options: options,
		Dial: func(_ context.Context, _, address string) (net.Conn, error) {
			s.dialled = append(s.dialled, address)
			conn, _ := net.Pipe()
			return conn, nil
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return c.(*client)
}

func TestOnlyACommitCanBeInDoubt(t *testing.T) {
	state := func(code string) error { return &pgconn.PgError{Code: code} }
	number := func(n uint16) error { return &mysql.MySQLError{Number: n} }
	for _, c := range []struct {
		name       string
		dialect    *dialect
		statement  string
		err        error
		notApplied bool
		sent       string
	}{
		{"lost answer", postgres, "COMMIT", io.EOF, false, "BEGIN INSERT INSERT COMMIT"},
		{"shutdown", postgres, "COMMIT", state("57P01"), false, "BEGIN INSERT INSERT COMMIT"},
		{"completion unknown", postgres, "COMMIT", state("40003"), false, "BEGIN INSERT INSERT COMMIT"},
		{"serialization failure", postgres, "COMMIT", state("40001"), true, "BEGIN INSERT INSERT COMMIT ROLLBACK"},
		{"lost before the commit", postgres, "INSERT", io.EOF, true, "BEGIN INSERT"},
		{"no table", postgres, "INSERT", state("42P01"), true, "BEGIN INSERT ROLLBACK CREATE INSERT"},
		{"cut off from Galera", mySQL, "COMMIT", number(1180), false, "BEGIN INSERT INSERT COMMIT"},
		{"failed certification", mySQL, "COMMIT", number(1213), true, "BEGIN INSERT INSERT COMMIT SELECT ROLLBACK"},
		{"deadlock", mySQL, "INSERT", number(1213), true, "BEGIN INSERT ROLLBACK"},
	} {
		s := &script{failures: map[string]error{c.statement: c.err}}
		err := s.client(t, c.dialect, nil).Transact(t.Context(), "serializable", func(txn workloads.Txn) error {
			// Even a body that ignores errors must not get a write out after one.
			_ = txn.Write(t.Context(), "a", "1")
			_ = txn.Append(t.Context(), "b", "2")
			return nil
		})
		if sent := strings.Join(s.sent, " "); !errors.Is(err, c.err) || errors.Is(err, workloads.ErrNotApplied) != c.notApplied || sent != c.sent {
			t.Errorf("%s: got %v after %s; want not applied to be %v, after %s", c.name, err, sent, c.notApplied, c.sent)
		}
	}
}

func TestARefusalByANodeThatLostItsClusterIsInDoubt(t *testing.T) {
	s := &script{failures: map[string]error{"COMMIT": &mysql.MySQLError{Number: 1213}, "SELECT": &mysql.MySQLError{Number: 1047}}}
	if err := s.client(t, mySQL, nil).Write(t.Context(), "a", "1"); err == nil || errors.Is(err, workloads.ErrNotApplied) {
		t.Errorf("got %v", err)
	}
}

func TestBodyThatGivesUpIsRolledBack(t *testing.T) {
	s := &script{}
	c, reason := s.client(t, postgres, nil), errors.New("no funds")
	for range 2 {
		err := c.Transact(t.Context(), "read-committed", func(workloads.Txn) error { return reason })
		if !errors.Is(err, reason) || !errors.Is(err, workloads.ErrNotApplied) {
			t.Errorf("got %v", err)
		}
	}
	if sent := strings.Join(s.sent, " "); sent != "BEGIN ROLLBACK BEGIN ROLLBACK" || len(s.dialled) != 1 {
		t.Errorf("sent %s on %d connections", sent, len(s.dialled))
	}
}

func TestWritesGoToThePrimary(t *testing.T) {
	s := &script{}
	c := s.client(t, postgres, map[string]string{"primary": "n1"})
	_, err := c.Read(t.Context(), "a")
	if err = errors.Join(err, c.Write(t.Context(), "a", "1")); err != nil || !slices.Equal(s.dialled, []string{"127.0.0.2:5", "127.0.0.1:5"}) {
		t.Errorf("dialled %v, and got %v", s.dialled, err)
	}
}

func TestBadOptions(t *testing.T) {
	for name, value := range map[string]string{"primary": "n9", "host": "n1"} {
		if _, err := MySQL(workloads.Target{Options: map[string]string{name: value}}); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func FuzzListKeepsItsElements(f *testing.F) {
	f.Add("1", "a,b %2C+")
	f.Fuzz(func(t *testing.T, a, b string) {
		if a == "" || b == "" { // No value is empty.
			return
		}
		want := []workloads.Value{workloads.Value(a), workloads.Value(b)}
		if got, _ := list([]string{encodeElement(want[0]) + encodeElement(want[1])}, nil); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func (*script) table(context.Context, string) ([]map[string]string, error) {
	return nil, errors.ErrUnsupported
}
