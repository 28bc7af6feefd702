package sql

import _ "embed" // for the system files

// The bundled system files.
var (
	//go:embed postgres.yaml
	PostgresFile []byte
	//go:embed postgres-standby.yaml
	PostgresStandbyFile []byte
	//go:embed mariadb.yaml
	MariaDBFile []byte
	//go:embed galera.yaml
	GaleraFile []byte
)
