package harness

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/internal/redact"
	"github.com/rift-harness/rift/internal/rundir"
	"github.com/rift-harness/rift/nemesis"
)

const (
	tailLines  = 8
	tailLength = 400 // of each
)

// readLog saves a process's output, and shows it to all that wait for a line.
func (n *node) readLog(p *process, output io.ReadCloser) {
	defer output.Close()
	d := n.d
	panicked, isMember := false, d.variant.Cluster.IsMember(n.name)
	crashed := func(at time.Duration, line []byte) {
		for _, pattern := range d.crash {
			if found := pattern.FindIndex(line); found != nil && !panicked {
				panicked, line = true, line[max(0, found[0]-tailLength/2):]
				e := trace.Event{Time: at, Type: trace.Panic, Nodes: []string{n.name}, Text: n.name + " logged: " + excerpt(line)}
				switch {
				case p.allowance.coversLine(excerpt(line)):
				case n.is(nemesis.Member):
					d.log.record(e)
				default:
					p.complaint = &e
				}
				return
			}
		}
	}
	var seam []byte // the end of a line's last piece: a crash may lie across the split
	for lines := bufio.NewReaderSize(output, rundir.MaxLogLine); ; {
		line, err := lines.ReadSlice('\n')
		if line = bytes.TrimRight(line, "\r\n"); len(line) > 0 {
			at, shown := d.log.now(), line
			// Patterns are for what the program wrote, so they do not see its label.
			if name, text, found := bytes.Cut(line, []byte(cluster.LabelEnd)); found && len(seam) == 0 && len(n.config.Processes) > 0 {
				line, shown = text, fmt.Appendf(nil, "[%s] %s", name, text)
			}
			d.log.out.Log(n.name, at, shown)
			d.monitor.tell(notice{event: nemesis.OnLog, node: n.name, line: line})
			if isMember {
				d.monitor.probe.Logged(n.name, line)
			}
			if n.readyLine != nil && n.readyLine.Match(line) {
				p.saidReady.Store(true)
			}
			p.remember(shown)
			// A store may outlive a served disk by a moment when the cluster is removed,
			// and that is no crash. A line without an end was written before.
			if err != nil || !d.closing.Load() || !d.programs.spec(d.variant).Disks {
				if crashed(at, line); len(seam) > 0 {
					crashed(at, append(seam, line...))
				}
			}
		}
		if seam = seam[:0]; errors.Is(err, bufio.ErrBufferFull) {
			seam = append(append(seam, "…"...), line[max(0, len(line)-tailLength):]...)
		} else if err != nil {
			return
		}
	}
}

// remember keeps a log line for lastLines.
func (p *process) remember(line []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tail = append(p.tail[max(0, len(p.tail)-tailLines+1):], excerpt(line))
}

// excerpt returns the start of a line. It hides secrets before it cuts, since
// half of one might not be found.
func excerpt(line []byte) string {
	text := redact.Secrets(string(line[:min(len(line), 2*tailLength)]))
	return text[:min(len(text), tailLength)]
}

// lastLines returns the end of the node's log, to close an error message.
func (n *node) lastLines() string { return n.process.Load().lastLines() }

func (p *process) lastLines() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.tail) == 0 {
		return ", and logged nothing"
	}
	return "; its last log lines:\n  " + strings.Join(p.tail, "\n  ")
}
