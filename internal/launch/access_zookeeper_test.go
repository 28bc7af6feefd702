package launch_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rift-harness/rift/internal/launch"
	"github.com/rift-harness/rift/internal/testenv"
)

// The server has no plain port, and turns away a session that has not logged in.
func TestZooKeeperWithTLSAndAPassword(t *testing.T) {
	if _, err := os.Stat("/usr/share/java/zookeeper.jar"); err != nil {
		t.Skip("ZooKeeper is not installed")
	}
	testenv.Exclusive(t)
	t.Setenv("STORE_PASSWORD", password)
	dir := testenv.Certificates(t, "n1.test")
	var keyStore string
	for _, name := range []string{"node.key", "node.pem"} {
		text, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		keyStore += string(text)
	}
	write(t, dir, "store.pem", keyStore)
	system := strings.NewReplacer(
		"    clientPort=", `    serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory
    ssl.keyStore.location=$DIR/store.pem
    ssl.trustStore.location=$DIR/ca.pem
    ssl.hostnameVerification=false
    enforce.auth.enabled=true
    enforce.auth.schemes=digest
    secureClientPort=`,
		"  driver: zookeeper\n", "  driver: zookeeper\n  user: rift\n  password: {env: STORE_PASSWORD}\n  "+clientTLS+"\n",
		"consistency: eventual", "consistency: linearizable",
	).Replace(string(launch.Systems()["zookeeper"]))
	r := runIn(t, dir, system, "nodes: 1\nduration: 700ms")
	wantServed(t, r)
	wantNoSecrets(t, r, dir)
}
