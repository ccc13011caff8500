package managers

import (
	"errors"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/global"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/local"
	"github.com/tsdlplatform/tsdl-platform/storage"
)

// lonelyTime is how long a starting node waits for a leader before it runs its pinned agents.
const lonelyTime = 2 * time.Second

// join registers the node, and then follows the state. Until it is sure that its replica is up to
// date, it runs only agents that cannot have been given to another node.
func (m *Managers) join() {
	c, path := m.cluster, filepath.Join(m.cluster.DataDir, stateFile)
	recalled := make(chan struct{})
	lonely := time.AfterFunc(lonelyTime, func() {
		defer close(recalled)
		s, err := local.Recall(c.Disk, path, m.config.Self.Name)
		if err == nil && len(s.Models) > 0 {
			m.config.Log.Warn("no leader is in reach yet; running the pinned agents from disk")
			m.local.Run(m.ctx, s)
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			m.config.Log.Warn("cannot run pinned agents until a leader is in reach", "error", err)
		}
	})
	registered := m.register()
	if !lonely.Stop() {
		<-recalled
	}
	if !registered {
		return
	}
	c.Align(m.ctx, m.Leader())
	close(m.global.Aligned)
	m.running.Go(func() { m.local.KeepLeases(m.ctx) })
	m.running.Go(func() { m.keepFolder(path) })
	m.running.Go(m.report)
	ready := c.ready
	m.local.Follow(m.ctx, func(*global.State) {
		if ready != nil {
			close(ready)
			ready = nil
		}
	})
}

// register tells the leader what this node offers, as often as it takes.
func (m *Managers) register() bool {
	self := m.config.Self
	self.Starting = true
	for m.ctx.Err() == nil {
		answer, err := m.Request(m.ctx, Request{Action: contract.Register, Node: self.Name, Self: &self})
		if err == nil {
			_, err = m.replica.Await(m.ctx, answer.Version)
			return err == nil
		}
		time.Sleep(retryPause)
	}
	return false
}

// keepFolder keeps the data folder in step with the state, and registers again if the node was removed
// while it was cut off.
func (m *Managers) keepFolder(path string) {
	var retry <-chan time.Time
	for m.ctx.Err() == nil {
		s, changed := m.replica.State()
		err := m.local.Save(m.cluster.Disk, path, s)
		m.local.Remembered(s.Revision, err)
		if !m.config.Self.Witness {
			err = errors.Join(err, m.config.Container.Retain(s.Inventory()))
		}
		if err != nil && retry == nil {
			m.config.Log.Error("update the data folder", "error", err)
		}
		if retry = nil; err != nil {
			retry = time.After(storage.RetryPause)
		}
		if n := s.Nodes[m.config.Self.Name]; n != nil && n.Boot != m.config.Self.Boot {
			m.register()
		}
		select {
		case <-retry:
		case <-changed:
		case <-m.ctx.Done():
		}
	}
}
