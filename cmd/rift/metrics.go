package main

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/rift-harness/rift"
	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/harness"
	"github.com/rift-harness/rift/internal/plain"
	"github.com/rift-harness/rift/internal/rundir"
)

var (
	termMetric       = prometheus.NewDesc("rift_node_term", "The node's Raft term.", []string{"run", "node", "group"}, nil)
	roleMetric       = prometheus.NewDesc("rift_node_role", "1 for the node's role, and 0 for the others.", []string{"run", "node", "group", "role"}, nil)
	seenMetric       = prometheus.NewDesc("rift_node_seen", "1 if the node answered the last probe.", []string{"run", "node"}, nil)
	faultsMetric     = prometheus.NewDesc("rift_faults_active", "Faults in force.", []string{"run", "kind"}, nil)
	operationsMetric = prometheus.NewDesc("rift_operations_total", "Operations completed.", []string{"run", "outcome"}, nil)
	violatedMetric   = prometheus.NewDesc("rift_check_violated", "1 once the check has failed in a run under way.", []string{"run", "check"}, nil)
	runsMetric       = prometheus.NewDesc("rift_runs_total", "Runs finished, by exit status.", []string{"status"}, nil)
)

// metrics serves the state of the runs under way to Prometheus. A run's series
// end with it, so a long series of runs does not pile them up.
type metrics struct {
	server *http.Server

	mu       sync.Mutex
	runs     map[string]*meteredRun
	finished [rundir.Inconclusive + 1]int
}

type meteredRun struct {
	progress harness.Progress
	faults   map[string]int // in force, by kind
	violated []string       // checks
}

// listenAddress takes a bare port, or one without a host, to mean loopback.
func listenAddress(address string) (string, error) {
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	if err == nil && (port == "" || strings.Trim(port, "0123456789") != "") {
		err = fmt.Errorf("%q is not a port number", port)
	}
	return net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port), err
}

// serveMetrics tells out where it listens. Without an address it returns nil,
// which observes nothing.
func serveMetrics(address string, out io.Writer) (*metrics, error) {
	if address == "" {
		return nil, nil
	}
	var listener net.Listener
	address, err := listenAddress(address)
	if err == nil {
		listener, err = net.Listen("tcp", address)
	}
	if err != nil {
		return nil, fmt.Errorf("--metrics-addr takes a free PORT or HOST:PORT: %w", err)
	}
	m, registry, mux := &metrics{runs: map[string]*meteredRun{}}, prometheus.NewRegistry(), http.NewServeMux()
	registry.MustRegister(prometheus.CollectorFunc(m.collect))
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}))
	m.server = &http.Server{Handler: mux, ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	go m.server.Serve(listener) //nolint:errcheck // it returns when it is closed
	fmt.Fprintf(out, "metrics at http://%s/metrics\n", listener.Addr())
	return m, nil
}

func (m *metrics) close() {
	if m != nil {
		m.server.Close()
	}
}

func (m *metrics) collect(out chan<- prometheus.Metric) {
	for _, metric := range m.snapshot() {
		out <- metric
	}
}

// snapshot keeps a slow scrape from holding the lock that runs wait for.
func (m *metrics) snapshot() (all []prometheus.Metric) {
	add := func(desc *prometheus.Desc, kind prometheus.ValueType, value float64, labels ...string) {
		for i, label := range labels {
			labels[i] = plain.Text(label) // a label must be valid UTF-8
		}
		all = append(all, prometheus.MustNewConstMetric(desc, kind, value, labels...))
	}
	one := map[bool]float64{true: 1}
	m.mu.Lock()
	defer m.mu.Unlock()
	for status, n := range m.finished {
		add(runsMetric, prometheus.CounterValue, float64(n), fmt.Sprint(status))
	}
	for label, r := range m.runs {
		for outcome, n := range map[string]int64{"ok": r.progress.OK, "fail": r.progress.Fail, "info": r.progress.Info} {
			add(operationsMetric, prometheus.CounterValue, float64(n), label, outcome)
		}
		for _, check := range r.violated {
			add(violatedMetric, prometheus.GaugeValue, 1, label, check)
		}
		for kind, n := range r.faults {
			add(faultsMetric, prometheus.GaugeValue, float64(n), label, kind)
		}
		told := map[string]bool{} // A node has a sample for each of its groups.
		for _, s := range r.progress.Nodes {
			if s.Time != 0 && !told[s.Node] {
				told[s.Node] = true
				add(seenMetric, prometheus.GaugeValue, one[s.Error == "" || s.Error == trace.GroupGone], label, s.Node)
			}
			if s.Term != 0 {
				add(termMetric, prometheus.GaugeValue, float64(s.Term), label, s.Node, s.Group)
			}
			for _, role := range s.Role.Choices() {
				if s.Role != "" {
					add(roleMetric, prometheus.GaugeValue, one[string(s.Role) == role], label, s.Node, s.Group, role)
				}
			}
		}
	}
	return all
}

func (m *metrics) update(label string, change func(*meteredRun)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.runs[label] == nil {
		m.runs[label] = &meteredRun{faults: map[string]int{}}
	}
	change(m.runs[label])
}

// around returns an observer that feeds both the metrics and next.
func (m *metrics) around(next rift.Observer) rift.Observer {
	if m == nil {
		return next
	}
	return meteredObserver{m, next}
}

type meteredObserver struct {
	*metrics
	next rift.Observer
}

func (o meteredObserver) Event(label string, e trace.Event) {
	// The end of a node's unasked exit has no kind, and had no start.
	if change := map[trace.EventType]int{trace.Start: 1, trace.End: -1}[e.Type]; change != 0 && e.Kind != "" {
		o.update(label, func(r *meteredRun) { r.faults[e.Kind] = max(r.faults[e.Kind]+change, 0) })
	}
	if e.Type == trace.Violation {
		o.update(label, func(r *meteredRun) { r.violated = append(r.violated, e.Kind) })
	}
	o.next.Event(label, e)
}

func (o meteredObserver) Progress(label string, p harness.Progress) {
	o.update(label, func(r *meteredRun) { r.progress = p })
	o.next.Progress(label, p)
}

func (o meteredObserver) Done(label string, r *rundir.Result) {
	o.mu.Lock()
	delete(o.runs, label)
	o.finished[r.Status]++
	o.mu.Unlock()
	o.next.Done(label, r)
}
