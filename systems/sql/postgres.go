package sql

import (
	"context"
	"errors"
	"net"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/rift-harness/rift/workloads"
)

// Postgres is the driver for PostgreSQL, and for stores that speak its protocol.
func Postgres(t workloads.Target) (workloads.Client, error) { return postgres.driver(t) }

var postgres = &dialect{
	user:     "postgres",
	database: "postgres",
	connect:  connectPostgres,
	classify: classifyPostgres,

	create:     "CREATE TABLE IF NOT EXISTS rift (k text PRIMARY KEY, v text NOT NULL DEFAULT '', n bigint NOT NULL DEFAULT 0)",
	write:      "INSERT INTO rift (k, v) VALUES ($1, $2) ON CONFLICT (k) DO UPDATE SET v = excluded.v",
	append:     "INSERT INTO rift (k, v) VALUES ($1, $2) ON CONFLICT (k) DO UPDATE SET v = rift.v || excluded.v",
	increment:  "INSERT INTO rift (k, n) VALUES ($1, $2) ON CONFLICT (k) DO UPDATE SET n = rift.n + excluded.n",
	read:       "SELECT v FROM rift WHERE k = $1",
	readLocked: "SELECT v FROM rift WHERE k = $1 FOR UPDATE",
	count:      "SELECT n FROM rift WHERE k = $1",
	// A standby that has diverged from its primary connects to it, and is sent nothing.
	status: "SELECT concat(CASE WHEN pg_is_in_recovery() THEN 'follower ' ELSE 'leader ' END, extract(epoch FROM clock_timestamp()), ' ', " +
		"(SELECT sender_host FROM pg_stat_wal_receiver WHERE status = 'streaming' AND latest_end_lsn IS NOT NULL))",
}

// classifyPostgres goes by the SQLSTATE. The rest of class 40 is left unknown,
// since it has 40003, statement_completion_unknown.
func classifyPostgres(err error) errorKind {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch refusal.Code {
		case "40001", "40P01", "25006": // serialization_failure, deadlock_detected, read_only_sql_transaction
			return rolledBack
		case "42P01": // undefined_table
			return noTable
		}
	}
	return unknown
}

type postgresSession struct{ conn *pgconn.PgConn }

func connectPostgres(ctx context.Context, socket net.Conn, l login) (session, error) {
	// The library also reads PG* variables, which are meant for the user's own
	// servers. What this text does not override is replaced below.
	config, err := pgconn.ParseConfig("host=node port=5432 sslmode=disable sslnegotiation=postgres connect_timeout=0 target_session_attrs=any password=none")
	if err != nil {
		return nil, err
	}
	config.User, config.Password, config.Database, config.TLSConfig = l.user, l.password, l.database, l.tls
	config.RuntimeParams, config.DialFunc = nil, oneDial(socket)
	config.LookupFunc = func(_ context.Context, host string) ([]string, error) { return []string{host}, nil }
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	return postgresSession{conn}, nil
}

func (s postgresSession) begin(ctx context.Context, level string) error {
	// A standby refuses SERIALIZABLE. Servers say that they are one from version 14 on.
	if level == serializable && s.conn.ParameterStatus("in_hot_standby") == "on" {
		level = repeatableRead
	}
	_, err := s.query(ctx, "BEGIN ISOLATION LEVEL "+level)
	return err
}

func (s postgresSession) query(ctx context.Context, statement string, args ...string) ([]string, error) {
	params := make([][]byte, len(args))
	for i, arg := range args {
		params[i] = []byte(arg)
	}
	result := s.conn.ExecParams(ctx, statement, params, nil, nil, nil).Read()
	rows := make([]string, len(result.Rows))
	for i, row := range result.Rows {
		rows[i] = string(row[0])
	}
	return rows, result.Err
}
