package launch

import (
	"github.com/rift-harness/rift/systems/etcd"
	"github.com/rift-harness/rift/systems/nats"
	"github.com/rift-harness/rift/systems/redis"
	"github.com/rift-harness/rift/systems/riftkv"
	"github.com/rift-harness/rift/systems/sql"
	"github.com/rift-harness/rift/systems/zookeeper"
	"github.com/rift-harness/rift/workloads"
)

// drivers are the bundled client drivers, by name.
var drivers = map[string]workloads.Driver{
	"riftkv":    riftkv.Driver,
	"etcd":      etcd.Driver,
	"redis":     redis.Driver,
	"nats":      nats.Driver,
	"postgres":  sql.Postgres,
	"mysql":     sql.MySQL,
	"zookeeper": zookeeper.Driver,
}

// Systems returns the bundled system files, by name.
func Systems() map[string][]byte {
	return map[string][]byte{
		"riftkv":           riftkv.File,
		"etcd":             etcd.File,
		"redis":            redis.File,
		"nats":             nats.File,
		"postgres":         sql.PostgresFile,
		"postgres-standby": sql.PostgresStandbyFile,
		"mariadb":          sql.MariaDBFile,
		"galera":           sql.GaleraFile,
		"zookeeper":        zookeeper.File,
	}
}
