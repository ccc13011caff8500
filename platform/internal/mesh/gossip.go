package mesh

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"math"
	"net"
	"net/netip"
	"strconv"
	"time"

	"github.com/hashicorp/memberlist"
	"github.com/hashicorp/serf/serf"

	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
)

const (
	probesPerPatience = 4
	forgetEvent       = "forget"
	maxPacket         = 2048
	sealedPacket      = 1 // the first byte of a packet that memberlist has encrypted
)

func (m *Mesh) openGossip(addr netip.AddrPort) (err error) {
	patience := m.config.Patience
	logger := log.New(debugWriter{m.config.Log}, "", 0)
	m.gossip = &gossipTransport{mesh: m, addr: addr, packets: make(chan *memberlist.Packet)}

	list := memberlist.DefaultLANConfig()
	list.Transport, list.Logger = m.gossip, logger
	list.SecretKey = m.config.Key.Derive("gossip")
	list.EnableCompression = false
	list.ProbeInterval = patience / probesPerPatience
	list.ProbeTimeout = list.ProbeInterval * 2 / 5                            // leaves time for indirect probes to report back
	list.SuspicionMult, list.SuspicionMaxTimeoutMult = probesPerPatience-1, 1 // after the probe that failed
	list.AwarenessMaxMultiplier = 2
	list.GossipInterval, list.GossipNodes, list.RetransmitMult = list.ProbeInterval, 4, 6
	list.GossipToTheDeadTime = 30 * patience
	list.PushPullInterval = 15 * patience
	list.TCPTimeout = handshakeTime * patience

	events := make(chan serf.Event, 64) // serf waits when it is full
	config := serf.DefaultConfig()
	config.MemberlistConfig, config.Logger, config.EventCh = list, logger, events
	config.NodeName = m.self.Run
	config.Tags = m.self.tags()
	config.Merge = gatekeeper{m.self.Build}
	config.DisableCoordinates, config.EnableNameConflictResolution = true, false
	// The roster remembers the dead and keepJoining calls them, so serf need do neither.
	config.ReconnectInterval, config.ReconnectTimeout = math.MaxInt64, list.GossipToTheDeadTime
	if m.serf, err = serf.Create(config); err != nil {
		return fmt.Errorf("start gossip: %w", err)
	}
	m.spawn(func() { m.follow(events) })
	return nil
}

// Forget drops a dead node from Members, here and on the nodes in reach, and stops calling it.
// It may still join again.
func (m *Mesh) Forget(name string) {
	if dead, alive := m.roster.lookUp(name); dead.Name != "" && !alive {
		m.roster.forget(dead.Run)
		if err := m.serf.UserEvent(forgetEvent, []byte(dead.Run), false); err != nil {
			m.config.Log.Warn("cannot tell the other nodes to forget a node", "node", name, "error", err)
		}
	}
}

func (m *Mesh) follow(events <-chan serf.Event) {
	for {
		select {
		case <-m.ctx.Done():
			return
		case event := <-events:
			switch event := event.(type) {
			case serf.UserEvent:
				if event.Name == forgetEvent {
					m.roster.forget(string(event.Payload))
				}
			case serf.MemberEvent:
				for _, member := range event.Members {
					m.hear(event.Type, member)
				}
			}
		}
	}
}

func (r run) tags() map[string]string {
	return map[string]string{
		"name": r.Name, "id": r.ID, "started": strconv.FormatInt(r.Started, 10), "witness": strconv.FormatBool(r.Witness),
		"version": r.Build.Version, "levels": fmt.Sprint(r.Build.Oldest, r.Build.Newest),
	}
}

func runOf(member *serf.Member) run {
	started, _ := strconv.ParseInt(member.Tags["started"], 10, 64)
	r := run{
		Run: member.Name, Name: member.Tags["name"], ID: member.Tags["id"], Started: started, Witness: member.Tags["witness"] == "true",
		Addr: net.JoinHostPort(member.Addr.String(), strconv.Itoa(int(member.Port))),
	}
	r.Build.Version = member.Tags["version"]
	_, _ = fmt.Sscan(member.Tags["levels"], &r.Build.Oldest, &r.Build.Newest) // a release without levels has zero
	return r
}

func (m *Mesh) hear(event serf.EventType, member serf.Member) {
	switch peer := runOf(&member); {
	case peer.Run == m.self.Run:
	case event == serf.EventMemberJoin && peer.Name == m.self.Name:
		m.spawn(func() { m.contest(peer.Addr, handshakeTime*m.config.Patience) })
	case event == serf.EventMemberJoin:
		m.roster.see(peer)
	case event == serf.EventMemberFailed:
		if report := m.roster.lastSeen(peer.Run); report != nil {
			m.spawn(func() { m.confirmDeath(report) })
		}
	}
}

// confirmDeath believes gossip only once the run does not answer. A node that was cut off or
// paused comes back with rumours that everyone else has died.
func (m *Mesh) confirmDeath(report *run) {
	for m.roster.lastSeen(report.Run) == report {
		if peer, err := m.probe(report.Addr, m.config.Patience/5); err != nil || peer.Run != report.Run {
			break
		}
		m.spawn(func() { _ = m.joinGossip(report.Addr) }) // prompts it to deny the rumour
		if !wakeup.Sleep(m.ctx, m.config.Patience/2) {
			break
		}
	}
	if m.ctx.Err() == nil {
		m.roster.bury(report)
	}
}

// gossipTransport gives memberlist its share of the port.
type gossipTransport struct {
	mesh    *Mesh
	addr    netip.AddrPort
	packets chan *memberlist.Packet
}

func (t *gossipTransport) receive() {
	buffer := make([]byte, maxPacket)
	for t.mesh.ctx.Err() == nil {
		n, from, err := t.mesh.udp.ReadFrom(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil || n == 0 || buffer[0] != sealedPacket {
			continue // other errors concern single packets
		}
		select {
		case t.packets <- &memberlist.Packet{Buf: bytes.Clone(buffer[:n]), From: from, Timestamp: time.Now()}:
		case <-t.mesh.ctx.Done():
		}
	}
}

func (t *gossipTransport) WriteTo(packet []byte, addr string) (time.Time, error) {
	to, err := netip.ParseAddrPort(addr)
	if err == nil {
		_, err = t.mesh.udp.WriteToUDPAddrPort(packet, to)
	}
	return time.Now(), err
}

func (t *gossipTransport) DialTimeout(addr string, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(t.mesh.ctx, timeout)
	defer cancel()
	c, err := t.mesh.connect(ctx, addr, kindGossip)
	if err != nil {
		return nil, err
	}
	return c, nil
}

func (t *gossipTransport) FinalAdvertiseAddr(string, int) (net.IP, int, error) {
	return t.addr.Addr().AsSlice(), int(t.addr.Port()), nil
}

func (t *gossipTransport) PacketCh() <-chan *memberlist.Packet { return t.packets }
func (t *gossipTransport) StreamCh() <-chan net.Conn           { return t.mesh.inbox[kindGossip] }
func (t *gossipTransport) Shutdown() error                     { return nil }

// debugWriter takes the gossip libraries' log. What they call errors are dead peers and stray packets.
type debugWriter struct{ log *slog.Logger }

func (w debugWriter) Write(line []byte) (int, error) {
	w.log.Debug(string(bytes.TrimSpace(line)))
	return len(line), nil
}
