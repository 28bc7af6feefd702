package netfault

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"github.com/google/nftables/userdata"
	"github.com/google/nftables/xt"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"github.com/rift-harness/rift/nemesis"
)

// A firewall is a host's iptables. It uses only the expressions that
// iptables-nft itself writes, so `iptables -S` can list what it holds.
type firewall struct {
	host                     string
	conn                     *nftables.Conn
	input, output, rawOutput *nftables.Chain
	// A packet that leaves the queue skips the rest of its table, so drops of
	// incoming packets go in an earlier table than the NFQUEUE rules.
	mangleInput *nftables.Chain
}

// An entry is one iptables rule as the kernel lists it.
type entry struct {
	rule    *nftables.Rule
	packets uint64
	// onlyCounts says that the rule has no target, so its counter comes last.
	onlyCounts bool
}

func openFirewall(h Host) (*firewall, error) {
	// Closing a netfilter socket can take an RCU grace period, so keep it.
	conn, err := nftables.New(nftables.AsLasting(), nftables.WithNetNSFd(h.Namespace))
	if err != nil {
		return nil, err
	}
	chain := func(table, name string, hook *nftables.ChainHook, priority *nftables.ChainPriority) *nftables.Chain {
		return conn.AddChain(&nftables.Chain{
			Table: conn.AddTable(&nftables.Table{Family: nftables.TableFamilyIPv4, Name: table}),
			Name:  name, Type: nftables.ChainTypeFilter, Hooknum: hook, Priority: priority, Policy: new(nftables.ChainPolicyAccept),
		})
	}
	f := &firewall{
		host:        h.Name,
		conn:        conn,
		mangleInput: chain("mangle", "INPUT", nftables.ChainHookInput, nftables.ChainPriorityMangle),
		input:       chain("filter", "INPUT", nftables.ChainHookInput, nftables.ChainPriorityFilter),
		output:      chain("filter", "OUTPUT", nftables.ChainHookOutput, nftables.ChainPriorityFilter),
		rawOutput:   chain("raw", "OUTPUT", nftables.ChainHookOutput, nftables.ChainPriorityRaw),
	}
	return f, conn.Flush()
}

// chains returns the chains of this host that a rule has entries in.
func (f *firewall) chains(r *rule) []*nftables.Chain {
	switch {
	case f.host == r.To && r.Drop == "":
		return []*nftables.Chain{f.input}
	case f.host == r.To:
		return []*nftables.Chain{f.mangleInput}
	case f.host != r.From || !r.Drop.AtSender():
		return nil
	case r.Drop == nemesis.DropPayload:
		return []*nftables.Chain{f.output, f.rawOutput}
	}
	return []*nftables.Chain{f.output}
}

// list returns, by comment, the entries of the chains that the rules are in.
func (f *firewall) list(rules []*rule) (map[string][]entry, error) {
	listed := map[string][]entry{}
	for _, chain := range []*nftables.Chain{f.input, f.mangleInput, f.output, f.rawOutput} {
		if !slices.ContainsFunc(rules, func(r *rule) bool { return slices.Contains(f.chains(r), chain) }) {
			continue
		}
		all, err := f.conn.GetRules(chain.Table, chain)
		if err != nil {
			return nil, err
		}
		for _, r := range all {
			e := entry{rule: r}
			for _, x := range r.Exprs {
				counter, ok := x.(*expr.Counter)
				if e.onlyCounts = ok; ok {
					e.packets = counter.Packets
				}
			}
			comment, _ := userdata.GetString(r.UserData, userdata.TypeComment)
			listed[comment] = append(listed[comment], e)
		}
	}
	return listed, nil
}

// maxBatch keeps the kernel's echoes of a transaction within a socket buffer
// of the default size.
const maxBatch = 16

// change adds before it removes, so that no packet slips through while a cut
// moves.
func (f *firewall) change(old []entry, fresh []*rule) error {
	pending := 0
	queued := func() error {
		if pending++; pending%maxBatch != 0 {
			return nil
		}
		return f.conn.Flush()
	}
	for _, r := range fresh {
		for _, e := range f.entries(r) {
			f.conn.AddRule(e)
			if err := queued(); err != nil {
				return r.explain(err)
			}
		}
	}
	for _, e := range old {
		if err := f.conn.DelRule(e.rule); err != nil {
			return err
		}
		if err := queued(); err != nil {
			return err
		}
	}
	err := f.conn.Flush()
	if err != nil && len(fresh) > 0 {
		return fresh[0].explain(err)
	}
	return err
}

func (r *rule) explain(err error) error {
	return fmt.Errorf("add `%v` (the kernel needs nft_compat, and the module of each match and target): %w", r, err)
}

func (r *rule) comment() string { return fmt.Sprintf("rift-%d-%s-%s", r.ID, r.From, r.To) }

// String writes the rule much as iptables would.
func (r *rule) String() string {
	text := fmt.Sprintf("-A OUTPUT -d %v", r.destination)
	if !r.Drop.AtSender() {
		text = fmt.Sprintf("-A INPUT -s %v", r.source)
	}
	if len(r.Ports) > 0 {
		ports := make([]string, len(r.Ports))
		for i, port := range r.Ports {
			ports[i] = strconv.Itoa(int(port))
		}
		text += " -m multiport --ports " + strings.Join(ports, ",")
	}
	return text + map[nemesis.Drop]string{
		nemesis.DropAll:     " -j DROP",
		nemesis.DropSilent:  " -j DROP",
		nemesis.DropPayload: " -m bpf (carries data) -j DROP",
		nemesis.DropReject:  " -j REJECT --reject-with tcp-reset",
		"":                  " -j NFQUEUE",
	}[r.Drop]
}

// anyProtocol stands for a rule without -p.
const anyProtocol = 0

// entries returns the iptables rules that do this host's part of what r says.
func (f *firewall) entries(r *rule) (all []*nftables.Rule) {
	comment := userdata.AppendString(nil, userdata.TypeComment, r.comment())
	if r.Drop.AtSender() && f.host == r.To {
		return []*nftables.Rule{{Table: f.mangleInput.Table, Chain: f.mangleInput, Exprs: r.dropMulticast(), UserData: comment}}
	}
	if r.Drop == nemesis.DropSilent {
		all = append(all, &nftables.Rule{Table: f.mangleInput.Table, Chain: f.mangleInput, Exprs: r.countProbes(), UserData: comment})
	}
	protocols := []byte{anyProtocol}
	if len(r.Ports) > 0 {
		protocols = []byte{unix.IPPROTO_TCP, unix.IPPROTO_UDP}
	} else if r.Drop == nemesis.DropReject {
		protocols = []byte{unix.IPPROTO_TCP, anyProtocol}
	}
	for _, chain := range f.chains(r) {
		for _, protocol := range protocols {
			exprs := append(r.matchPeer(), matchPorts(protocol, r.Ports)...)
			if r.Drop == nemesis.DropPayload {
				// iptables reads any bpf match as its newest revision.
				exprs = append(exprs, &expr.Match{Name: "bpf", Rev: 1, Info: carriesData})
			}
			if chain == f.rawOutput {
				exprs = append(exprs, &expr.Target{Name: "NFLOG", Info: logAtOnce})
			} else {
				exprs = append(exprs, &expr.Counter{}, r.target(protocol))
			}
			all = append(all, &nftables.Rule{Table: chain.Table, Chain: chain, Exprs: exprs, UserData: comment})
		}
	}
	return all
}

// dropMulticast is the receiver's part of a cut: `-s FROM ! -d TO -j DROP`. What
// reaches a host without being addressed to it is a multicast or a broadcast.
// Neither is ever TCP, so all kinds of drop treat them alike.
func (r *rule) dropMulticast() []expr.Any {
	exprs := slices.Concat(matchHeader(ipSource, expr.CmpOpEq, r.source.AsSlice()), matchHeader(ipDestination, expr.CmpOpNeq, r.destination.AsSlice()))
	if len(r.Ports) > 0 {
		exprs = append(exprs, matchPorts(unix.IPPROTO_UDP, r.Ports)...)
	}
	return append(exprs, &expr.Counter{}, &expr.Verdict{Kind: expr.VerdictDrop})
}

var logAtOnce = kernelStruct(struct { // xt_nflog_info
	_                uint32
	Group, Threshold uint16
	_                [72]byte // flags, a prefix and padding
}{Group: logGroup, Threshold: 1})

func (r *rule) matchPeer() []expr.Any {
	if r.Drop.AtSender() {
		return matchHeader(ipDestination, expr.CmpOpEq, r.destination.AsSlice())
	} else if r.Drop == nemesis.DropSilent {
		return matchHeader(ipSource, expr.CmpOpEq, r.source.AsSlice())
	}
	// Duplicates come in through the loopback device, and must not be queued again.
	return append([]expr.Any{
		&expr.Meta{Key: expr.MetaKeyIIFNAME, Register: 1},
		&expr.Cmp{Op: expr.CmpOpNeq, Register: 1, Data: []byte("lo\x00")},
	}, matchHeader(ipSource, expr.CmpOpEq, r.source.AsSlice())...)
}

// Offsets in an IPv4 header.
const (
	ipProtocol    = 9
	ipSource      = 12
	ipDestination = 16
)

func matchHeader(offset uint32, op expr.CmpOp, value []byte) []expr.Any {
	return []expr.Any{
		&expr.Payload{DestRegister: 1, Base: expr.PayloadBaseNetworkHeader, Offset: offset, Len: uint32(len(value))},
		&expr.Cmp{Op: op, Register: 1, Data: value},
	}
}

func matchPorts(protocol byte, ports []uint16) []expr.Any {
	if protocol == anyProtocol {
		return nil
	}
	// The tcp and udp matches narrow nothing. They make the library tell the
	// kernel the rule's protocol, which multiport and REJECT insist on.
	every := [2]uint16{0, 0xffff}
	match := &expr.Match{Name: "tcp", Info: &xt.Tcp{SrcPorts: every, DstPorts: every}}
	if protocol == unix.IPPROTO_UDP {
		match = &expr.Match{Name: "udp", Info: &xt.Udp{SrcPorts: every, DstPorts: every}}
	}
	exprs := append(matchHeader(ipProtocol, expr.CmpOpEq, []byte{protocol}), match)
	if len(ports) == 0 {
		return exprs
	}
	const eitherPort = 2
	multiport := struct { // xt_multiport_v1
		Flags, Count uint8
		Ports        [15]uint16
		Ranges       [15]uint8
		Invert       uint8
	}{Flags: eitherPort, Count: uint8(len(ports))}
	copy(multiport.Ports[:], ports)
	return append(exprs, &expr.Match{Name: "multiport", Rev: 1, Info: kernelStruct(multiport)})
}

func (r *rule) target(protocol byte) expr.Any {
	const tcpReset = 7 // IPT_TCP_RESET
	switch {
	case r.Drop == "":
		return &expr.Target{Name: "NFQUEUE", Rev: 3, Info: kernelStruct([4]uint16{queueNumber, 1})} // xt_NFQ_info_v3
	case r.Drop == nemesis.DropReject && protocol == unix.IPPROTO_TCP:
		return &expr.Target{Name: "REJECT", Info: kernelStruct([2]uint32{tcpReset})} // ipt_reject_info
	}
	return &expr.Verdict{Kind: expr.VerdictDrop}
}

// carriesData matches every packet but a TCP segment that ends with its
// headers. It measures them, so options such as SACK do not pass for data,
// nor one byte of data for an option.
var carriesData = func() *xt.Unknown {
	program := assemble(
		bpf.LoadAbsolute{Off: ipProtocol, Size: 1},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: unix.IPPROTO_TCP, SkipFalse: 8},
		bpf.LoadMemShift{Off: 0},           // X = the IP header's length
		bpf.LoadIndirect{Off: 12, Size: 1}, // the TCP header's, in words, in the high half
		bpf.ALUOpConstant{Op: bpf.ALUOpShiftRight, Val: 4},
		bpf.ALUOpConstant{Op: bpf.ALUOpShiftLeft, Val: 2},
		bpf.ALUOpX{Op: bpf.ALUOpAdd},
		bpf.TAX{},
		bpf.LoadExtension{Num: bpf.ExtLen},
		bpf.JumpIfX{Cond: bpf.JumpGreaterThan, SkipFalse: 1},
		bpf.RetConstant{Val: 1},
		bpf.RetConstant{Val: 0},
	)
	info := struct { // xt_bpf_info_v1
		_       uint16 // the mode: bytecode
		Length  uint16
		_       int32 // a descriptor, in other modes
		Program [64]unix.SockFilter
		_       uint64 // the kernel's own pointer
	}{Length: uint16(len(program))}
	copy(info.Program[:], program)
	return kernelStruct(info)
}()

// assemble builds one of this package's fixed filter programs.
func assemble(program ...bpf.Instruction) []unix.SockFilter {
	raw, err := bpf.Assemble(program)
	if err != nil {
		panic(err)
	}
	filter := make([]unix.SockFilter, len(raw))
	for i, r := range raw {
		filter[i] = unix.SockFilter{Code: r.Op, Jt: r.Jt, Jf: r.Jf, K: r.K}
	}
	return filter
}

// kernelStruct lays out a value of fixed size as the kernel reads it.
func kernelStruct[T comparable](value T) *xt.Unknown {
	data, err := binary.Append(nil, binary.NativeEndian, value)
	if err != nil {
		panic(err)
	}
	return new(xt.Unknown(data))
}
