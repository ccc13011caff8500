package managers

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/global"
)

// A Backup is the cluster's state as a backup holds it: all but what belongs to its nodes.
type Backup struct {
	// Omitted names the models that run in virtual time, and so are not in it. It is not encoded.
	Omitted []string

	state *global.State
}

// Backup returns the state as of the latest command that the cluster has committed. It needs a leader.
func (m *Managers) Backup(ctx context.Context) (*Backup, error) {
	s, err := m.latest(ctx)
	if err != nil {
		return nil, err
	}
	b := &Backup{state: s.ForBackup()}
	b.Omitted = slices.DeleteFunc(slices.Sorted(maps.Keys(s.Models)), func(name string) bool { return b.state.Models[name] != nil })
	return b, nil
}

func (m *Managers) latest(ctx context.Context) (*global.State, error) {
	change, err := m.Request(ctx, Request{Action: contract.Record, DryRun: true})
	if m.cluster != nil && FaultOf(err) == Unavailable { // whether the question may yet arrive is of no interest
		return nil, Unavailable.Errorf("%s", m.leaderless())
	} else if err != nil {
		return nil, err
	}
	return m.replica.Await(ctx, change.Version)
}

// DecodeBackup reads what [Backup.Encode] has returned.
func DecodeBackup(data []byte) (*Backup, error) {
	s, err := global.Decode[global.State](data)
	if err == nil {
		err = s.Check()
	}
	if err != nil {
		return nil, err
	}
	for name, d := range s.Models {
		if d.Model.Name != name || d.Model.Virtual || !d.Started {
			return nil, errors.New("it has a model that no backup can have")
		}
	}
	return &Backup{state: s}, nil
}

// Encode returns its stored form.
func (b *Backup) Encode() []byte { return global.Encode(b.state) }

// Deployments are in the order of their names.
func (b *Backup) Deployments() (all []*Deployment) {
	for _, name := range slices.Sorted(maps.Keys(b.state.Models)) {
		all = append(all, b.state.Models[name])
	}
	return all
}

// Running reports whether one of the deployments has neither ended nor failed.
func (b *Backup) Running(d *Deployment) bool { return d.Failure == "" && !b.state.Ended(d) }

// Asides lists the state that is set aside.
func (b *Backup) Asides() []*Aside { return b.state.Archive.Asides }

// AsideOf describes some agents of one of the deployments, so that their records can be collected.
func (b *Backup) AsideOf(d *Deployment, wanted func(agent string) bool) *Aside {
	aside := contract.NewAside(d, wanted)
	aside.Version = b.state.Revision + 1
	return aside
}

// Content lists the hashes of all that it needs from the content store.
func (b *Backup) Content() []string { return b.state.Content() }

// HasTokens reports whether there are any beside the key's own.
func (b *Backup) HasTokens() bool { return b.state.Access != nil && len(b.state.Access.Tokens) > 0 }

// CheckEmpty says why a backup cannot be restored into the cluster, if it cannot.
func (m *Managers) CheckEmpty(ctx context.Context) error {
	s, err := m.latest(ctx)
	if err != nil {
		return err
	}
	return s.CheckEmpty()
}

// Restoration describes a backup whose content and records the nodes have been given.
type Restoration struct {
	Backup *Backup
	// Taken is its date, and Clock that moment on the cluster's clock.
	Taken  time.Time
	Clock  int64
	Events []Event
	// Files is as in a [Deployment], for all models together.
	Files map[string][]string
}

// Restore commits a backup as one command, and returns once its models run.
func (m *Managers) Restore(ctx context.Context, r Restoration) (*Change, error) {
	saved := &contract.SavedState{State: r.Backup.Encode(), Taken: r.Taken, Clock: r.Clock}
	return m.Request(ctx, Request{Action: contract.Restore, Backup: saved, Events: r.Events, Files: r.Files})
}
