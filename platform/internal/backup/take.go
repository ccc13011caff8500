package backup

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/clock"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/checkpoint"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/content"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/key"
	"github.com/tsdlplatform/tsdl-platform/storage"
)

const (
	// patience is how long a backup is tried again, while models change or a node is about to be declared dead.
	patience   = 30 * time.Second
	retryPause = 200 * time.Millisecond
	// cutTime bounds one try to find the records.
	cutTime = time.Minute
)

// A Source is a cluster, as one of its nodes sees it.
type Source struct {
	Managers *managers.Managers
	Content  *content.Store
	Clock    *clock.Clock
	Pin      key.Pin
	// Opener returns that of a node, or nil if the node is not alive.
	Opener func(node string) Opener
	// Collect returns the newest records of some agents that any node has.
	Collect func(context.Context, *managers.Aside) (*checkpoint.Collection, error)
	// Outboxes returns those of an inventory. They last until ctx ends.
	Outboxes func(context.Context, managers.Inventory) Outboxes
	// Events returns those of the commands.
	Events func(context.Context) []managers.Event
}

// Outboxes hold the messages that wait beyond the records: those that a broker was told have been taken, and senders' backlogs.
// No node lets go of any from before the records are taken until it has passed on its own.
type Outboxes interface {
	// Gather brings them to this node.
	Gather(context.Context) error
	Export(each func(run string, portion []byte) error) error
}

// A Taken backup is ready to be written. Most of its records are still on their nodes.
type Taken struct {
	source   *Source
	header   Header
	state    *managers.Backup
	parts    []runPart
	outboxes Outboxes
	// collected holds, by run, the records of the agents that run nowhere.
	collected map[string][]storage.Bundle
	release   context.CancelFunc
}

type runPart struct {
	run string
	Part
}

// Take takes a backup while the agents go on. The caller must close it.
func (s *Source) Take(ctx context.Context) (*Taken, error) {
	for began := time.Now(); ; {
		state, err := s.Managers.Backup(ctx)
		if err != nil {
			return nil, fmt.Errorf("take a backup: %w", err)
		}
		taken, err := s.try(ctx, state)
		if err == nil {
			return taken, nil
		}
		if time.Since(began) >= patience || ctx.Err() != nil {
			return nil, managers.Failed.Errorf("no backup could be taken in %v: %v", time.Since(began).Round(time.Second), err)
		}
		wakeup.Sleep(ctx, retryPause)
	}
}

func (s *Source) try(ctx context.Context, state *managers.Backup) (*Taken, error) {
	t := &Taken{source: s, state: state, header: Header{Pin: s.Pin}, collected: map[string][]storage.Bundle{}}
	ctx, t.release = context.WithCancel(ctx) // the parts last as long as this
	overdue := time.AfterFunc(cutTime, t.release)
	defer overdue.Stop()
	if err := t.gather(ctx); err != nil {
		t.release()
		return nil, err
	}
	return t, nil
}

func (t *Taken) note(format string, args ...any) {
	t.header.Notes = append(t.header.Notes, fmt.Sprintf(format, args...))
}

func (t *Taken) gather(ctx context.Context) error {
	s, cut := t.source, NewCut()
	t.outboxes = s.Outboxes(ctx, managers.Inventory{Deployments: t.state.Deployments(), Asides: t.state.Asides()})
	for _, model := range t.state.Omitted {
		t.note("model %q is left out, because it runs in virtual time", model)
	}
	for _, aside := range t.state.Asides() {
		if err := t.collect(ctx, aside); err != nil {
			return err
		}
	}
	for _, d := range t.state.Deployments() {
		if err := t.open(ctx, cut, d); err != nil {
			return err
		}
	}
	notes, err := cut.Take(ctx, s.Clock.Now)
	if err == nil {
		err = t.outboxes.Gather(ctx)
	}
	const most = 20
	if t.header.Notes = append(t.header.Notes, notes[:min(len(notes), most)]...); len(notes) > most {
		t.note("there are %d more such notes", len(notes)-most)
	}
	t.header.Clock, t.header.Taken = s.Clock.Now(), s.Clock.Date()
	return err
}

// open adds a model to the cut: the parts of the live nodes, and the copies of all other agents.
func (t *Taken) open(ctx context.Context, cut *Cut, d *managers.Deployment) error {
	if !d.Started {
		return fmt.Errorf("model %q is starting", d.Model.Name)
	}
	if !t.state.Running(d) {
		return t.collect(ctx, t.state.AsideOf(d, func(string) bool { return true }))
	}
	live, away := map[string]bool{}, map[string]bool{}
	for i, slot := range d.Slots {
		a := &d.Model.Agents[i]
		if _, known := live[slot.Node]; !known && !a.Foreign {
			open := t.source.Opener(slot.Node)
			if live[slot.Node] = open != nil; open != nil {
				part, err := open(ctx, d.ID, d.Version)
				if err != nil {
					return err
				}
				cut.Add(d.Model.Name, part)
				t.parts = append(t.parts, runPart{d.ID, part})
			}
		}
		if !live[slot.Node] && !a.Foreign {
			away[a.Name] = true
		}
	}
	if len(away) == 0 {
		return nil
	}
	return t.addCopies(ctx, cut, d, away)
}

// addCopies adds the agents that wait for a node.
func (t *Taken) addCopies(ctx context.Context, cut *Cut, d *managers.Deployment, away map[string]bool) error {
	wholes := map[string]bool{}
	for name := range away {
		whole, _ := spec.SplitPart(name)
		wholes[whole] = true
	}
	records, err := t.find(ctx, t.state.AsideOf(d, func(name string) bool { return wholes[name] }))
	if err != nil {
		return err
	}
	found, oldest := 0, t.source.Clock.Now()
	for _, rec := range records {
		s, err := checkpoint.StandingOf(rec)
		if err != nil {
			return fmt.Errorf("the checkpoint %q of model %q: %w", rec.Name, d.Model.Name, err)
		}
		if away[s.Agent] {
			cut.AddFixed(d.Model.Name, s)
			t.collected[d.ID] = append(t.collected[d.ID], rec)
			found, oldest = found+1, min(oldest, s.Time)
		}
	}
	note := fmt.Sprintf("%d of the agents of model %q wait for a node", len(away), d.Model.Name)
	if found > 0 {
		note += fmt.Sprintf("; their state is from copies, up to %v old", time.Duration(t.source.Clock.Now()-oldest).Round(time.Second))
	}
	if found < len(away) {
		note += fmt.Sprintf("; %d have no state in reach", len(away)-found)
	}
	t.note("%s", note)
	return nil
}

func (t *Taken) collect(ctx context.Context, aside *managers.Aside) error {
	records, err := t.find(ctx, aside)
	t.collected[aside.Run] = append(t.collected[aside.Run], records...)
	return err
}

// find fails if the newest records could be on nodes that are out of reach.
func (t *Taken) find(ctx context.Context, aside *managers.Aside) ([]storage.Bundle, error) {
	found, err := t.source.Collect(ctx, aside)
	if err != nil {
		return nil, err
	}
	if !found.Conclusive() {
		return nil, fmt.Errorf("%d nodes are out of reach, and some state of model %q may be only on them; start one, or give them up with `platform remove`",
			found.Silent, aside.Model)
	}
	return found.Records(), nil
}

// Write streams the backup. After a failure, what it has written is refused by every reader.
func (t *Taken) Write(ctx context.Context, to io.Writer) error {
	w := NewWriter(to, t.header, t.state)
	return w.Close(t.writeEntries(ctx, w))
}

func (t *Taken) writeEntries(ctx context.Context, w *Writer) error {
	if err := t.outboxes.Export(w.Outboxes); err != nil {
		return err
	}
	for _, p := range t.parts {
		if err := p.Records(func(rec storage.Bundle) error { return w.Record(p.run, rec) }); err != nil {
			return err
		}
	}
	for run, records := range t.collected {
		for _, rec := range records {
			if err := w.Record(run, rec); err != nil {
				return err
			}
		}
	}
	for _, hash := range t.state.Content() {
		data, size, err := t.source.Content.Open(ctx, hash)
		if err == nil {
			err = w.Content(hash, size, data)
			data.Close()
		}
		if err != nil {
			return fmt.Errorf("read a revision, table or plugin: %w", err)
		}
	}
	for _, e := range t.source.Events(ctx) {
		if err := w.Event(e); err != nil {
			return err
		}
	}
	return nil
}

// Close lets the nodes forget the backup.
func (t *Taken) Close() { t.release() }
