about: Debian's ZooKeeper, version 3.6 or later, on the java on PATH.
binary: java
user: nobody
mounts: [/usr/share/java/zookeeper.jar]   # so that a machine without it is told so
params:
  tick: 200ms    # tickTime. A follower and its leader give each other up after five
  reads: local   # or sync, which calls sync first, or quorum, which first sends an empty write
  force_sync: true
  snap_count: 100000
ports: {client: 2181, peer: 2888, election: 3888}
files:
  data/myid: "{{.Index}}"
  zoo.cfg: |
    dataDir={{.DataDir}}/data
    clientPort={{.Ports.client}}
    tickTime={{ms .Params.tick}}
    syncLimit=5
    initLimit=15
    maxSessionTimeout=60000
    maxClientCnxns=0
    forceSync={{if eq .Params.force_sync "true"}}yes{{else}}no{{end}}
    snapCount={{.Params.snap_count}}
    preAllocSize=1024
    admin.enableServer=false
    {{- /* Its own waits between tries at an election grow to a minute. */}}
    cnxTimeout=1000
    fastleader.maxNotificationInterval=1000
    {{- range .Nodes}}
    server.{{.Index}}={{.Address}}:{{$.Ports.peer}}:{{$.Ports.election}}
    {{- end}}
args:
  # These make the JVM start sooner, and keep several of them small.
  - -XX:TieredStopAtLevel=1
  - -XX:+UseSerialGC
  - -XX:-UsePerfData
  - -Xms32m
  - -Xmx512m
  - -XX:+ExitOnOutOfMemoryError
  - -Djava.net.preferIPv4Stack=true
  - -Dzookeeper.jmx.log4j.disable=true
  # It would log each of the probe's requests.
  - -Dorg.slf4j.simpleLogger.log.org.apache.zookeeper.server.NIOServerCnxn=error
  - -cp
  # The jar names its own dependencies, but for a logger and a part of Netty that TLS needs.
  - /usr/share/java/zookeeper.jar:/usr/share/java/slf4j-simple.jar:/usr/share/java/netty-codec.jar
  - org.apache.zookeeper.server.quorum.QuorumPeerMain
  - "{{.DataDir}}/zoo.cfg"
start_timeout: 60s
client:
  driver: zookeeper
  options: {reads: "{{.Params.reads}}"}
status:
  term: {driver: true}
  role: {driver: true}
# A follower that loses its leader may log a "Severe unrecoverable error", and recover.
crash: ["java.lang.OutOfMemoryError", "^# A fatal error has been detected"]
promises:
  election_timeout: "{{range 5}}{{$.Params.tick}}{{end}}"   # five ticks: durations in a row add up
  quorum: majority
  consistency: eventual   # Writes are linearizable. A read may be stale, even after a sync
  survives: [partition, loss, delay, duplicate, reorder, throttle, kill, stop, pause, restart]
hunt:
  nodes: [3, 5]
  survives: [disk-stall]
  params: {snap_count: [100, 1000, 100000]}
  snapshot_lag: 1000   # a leader keeps 500 commits in memory
  # Its guide tells a client that needs the latest value to call sync first.
  linearizable_with: [{reads: sync}, {reads: quorum}]
