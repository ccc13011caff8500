package mesh

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
)

// A visit is the latest attempt to join whoever is at an address.
type visit struct {
	busy  bool
	found string // the run that answered
	err   error
}

// keepJoining calls the dead, and the addresses to join at which no live member is known.
func (m *Mesh) keepJoining() {
	patience := m.config.Patience
	resolved := make(chan []string, 1)
	m.spawn(func() { m.keepResolving(resolved) })
	var seeds []string
	var news <-chan struct{} // is awaited in place of a pause, while there is nobody to call
	for pause := patience / 50; ; pause = min(pause*3/2, patience*3/4) {
		var again <-chan time.Time
		if news == nil {
			again = time.After(pause)
		}
		select {
		case seeds = <-resolved:
		case <-again:
		case <-news:
		case <-m.ctx.Done():
			return
		}
		changed, known := m.Changed(), m.roster.entries()
		if len(known) == 1 && m.allStrangers(seeds) {
			m.fail(fmt.Errorf("join the node at %s: %w", seeds[0], ErrWrongKey))
			return
		}
		targets := slices.Clone(seeds)
		for _, e := range known {
			if !e.alive {
				targets = append(targets, e.Addr)
			}
		}
		m.mu.Lock()
		maps.DeleteFunc(m.visits, func(addr string, v *visit) bool { return !v.busy && !slices.Contains(targets, addr) })
		m.mu.Unlock()
		news = changed
		for _, addr := range targets {
			if !m.settled(addr) {
				news = nil
				m.visit(addr)
			}
		}
	}
}

// keepResolving looks up the names to join, less often once this node has company.
func (m *Mesh) keepResolving(resolved chan<- []string) {
	for len(m.config.Join) > 0 {
		var seeds []string
		for _, address := range m.config.Join {
			host, port, _ := net.SplitHostPort(address)
			ctx, cancel := context.WithTimeout(m.ctx, handshakeTime*m.config.Patience)
			ips, err := net.DefaultResolver.LookupHost(ctx, host)
			cancel()
			if err != nil {
				seeds = append(seeds, address) // visiting it reports the trouble
			}
			for _, ip := range ips {
				seeds = append(seeds, net.JoinHostPort(ip, port))
			}
		}
		select {
		case resolved <- seeds:
		case <-m.ctx.Done():
		}
		if !wakeup.Sleep(m.ctx, m.config.Patience) || m.roster.company() && !wakeup.Sleep(m.ctx, 4*m.config.Patience) {
			return
		}
	}
}

// allStrangers reports whether there are addresses to join, and all belong to another cluster.
func (m *Mesh) allStrangers(seeds []string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(seeds) > 0 && !slices.ContainsFunc(seeds, func(addr string) bool {
		return m.visits[addr] == nil || !errors.Is(m.visits[addr].err, ErrWrongKey)
	})
}

// visit joins the node at an address in the background, unless that is under way or needless.
func (m *Mesh) visit(addr string) {
	m.mu.Lock()
	v := m.visits[addr]
	if v == nil {
		v = new(visit)
		m.visits[addr] = v
	}
	last := *v
	v.busy = true
	m.mu.Unlock()
	if last.busy {
		return
	}
	m.spawn(func() {
		next := last
		if !m.acquainted(last.found) {
			next.found, next.err = m.join(addr)
			m.reportVisit(addr, last.err, next.err)
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		*v = next
	})
}

// settled reports whether the last visit to an address found a run that is still a member.
func (m *Mesh) settled(addr string) bool {
	m.mu.Lock()
	var found string
	if v := m.visits[addr]; v != nil {
		found = v.found
	}
	m.mu.Unlock()
	return m.acquainted(found)
}

func (m *Mesh) acquainted(run string) bool { return run == m.self.Run || m.roster.lastSeen(run) != nil }

// join probes first, because serf joins one node at a time and a silent one would hold up the rest.
func (m *Mesh) join(addr string) (run string, err error) {
	peer, err := m.probe(addr, handshakeTime*m.config.Patience)
	if err != nil || m.acquainted(peer.Run) {
		return peer.Run, err
	}
	if peer.Namesake != "" {
		m.contest(peer.Namesake, m.config.Patience/4)
	}
	return peer.Run, m.joinGossip(addr)
}

// joinGossip keeps joins from waiting for serf's own mutex, which it holds across the network.
func (m *Mesh) joinGossip(addr string) error {
	m.joining.Lock()
	defer m.joining.Unlock()
	_, err := m.serf.Join([]string{addr}, true)
	return err
}

// contest calls an address at which this node's name was last seen. If a namesake lives there,
// the greetings stop one of the two.
func (m *Mesh) contest(addr string, timeout time.Duration) { _, _ = m.probe(addr, timeout) }

// reportVisit logs a failure when it first appears.
func (m *Mesh) reportVisit(addr string, before, now error) {
	if now == nil || m.ctx.Err() != nil || before != nil && lasting(before) == lasting(now) {
		return
	}
	report := m.config.Log.Debug
	if lasting(now) {
		report = m.config.Log.Warn
	} else if !m.roster.company() {
		report = m.config.Log.Info
	}
	report("cannot join a node yet; still trying", "address", addr, "error", now)
}

// lasting reports whether a failure needs an operator.
func lasting(err error) bool { return errors.Is(err, ErrWrongKey) || errors.As(err, new(refusal)) }
