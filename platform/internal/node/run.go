package node

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container"
	"github.com/tsdlplatform/tsdl-platform/storage"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// earlierRuns is where the store's checkpoints say, by model, which run to resume.
const earlierRuns = "runs"

// A savedRun is an entry there, as JSON.
type savedRun struct {
	Version int
	managers.Earlier
}

const savedRunVersion = 1

func decodeRun(data []byte) (*managers.Earlier, error) {
	var saved savedRun
	if err := json.Unmarshal(data, &saved); err != nil {
		return nil, err
	}
	if saved.Version > savedRunVersion {
		return nil, fmt.Errorf("its format is version %d, and this program reads version %d", saved.Version, savedRunVersion)
	}
	return &saved.Earlier, nil
}

// A Run is a model that was started with [Node.Run].
type Run struct {
	n  *Node
	id string
}

// Run starts a model, or resumes it if the data folder has a checkpoint of it. Its text may be nil.
func (n *Node) Run(ctx context.Context, m *tsdl.Model, text *Submission, limit time.Duration) (*Run, error) {
	for _, note := range soloNotes(m) {
		n.config.Log.Info(note)
	}
	req := managers.Request{Action: managers.Deploy, Model: m.Name, Checked: m, Source: text.source(m), Limit: limit}
	data, err := n.store.Checkpoint(earlierRuns, m.Name)
	if err == nil {
		req.Earlier, err = decodeRun(data)
	}
	if err != nil && !errors.Is(err, storage.ErrNotFound) {
		return nil, fmt.Errorf("read the checkpoint of %s: %w", m.Name, err)
	}
	if _, err := n.Request(ctx, req); err != nil {
		return nil, err
	}
	d, err := n.managers.Deployment(m.Name)
	if err != nil {
		return nil, err
	}
	return &Run{n: n, id: d.ID}, nil
}

// Wait returns when the run has ended or been stopped, with its failure if it had one.
func (r *Run) Wait(ctx context.Context) error {
	if err := r.n.container.Wait(ctx, r.id); !errors.Is(err, container.ErrNotHere) {
		return err
	}
	return nil
}

// Interrupt ends the run early, and keeps its checkpoint. A second call cuts its draining short.
func (r *Run) Interrupt() { r.n.container.Interrupt(r.id) }

// Elapsed tells how far the run has come on its own clock.
func (r *Run) Elapsed() time.Duration { return r.n.container.Elapsed(r.id) }

// remembering notes in the data folder what a single node would need to resume each run.
type remembering struct {
	*container.Container
	n *Node
}

func (c remembering) Apply(ctx context.Context, d *managers.Deployment) error {
	if !d.Started || c.n.dir == nil {
		return c.Container.Apply(ctx, d)
	}
	earlier := managers.Earlier{ID: d.ID, Start: d.Start, Virtual: d.Model.Virtual}
	for i, slot := range d.Slots {
		if slot.Held {
			earlier.Held = append(earlier.Held, d.Model.Agents[i].Name)
		}
	}
	data, err := json.Marshal(savedRun{savedRunVersion, earlier})
	if err == nil {
		err = c.n.store.PutCheckpoint(earlierRuns, []storage.Entry{{Name: d.Model.Name, Data: data}})
	}
	if err = errors.Join(err, c.Container.Apply(ctx, d)); err != nil {
		return err
	}
	return c.n.persist()
}

// Remove keeps the checkpoints of a run that failed to resume.
func (c remembering) Remove(ctx context.Context, id string) error {
	entries, err := c.n.store.Checkpoints(earlierRuns)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if earlier, err := decodeRun(entry.Data); err != nil || earlier.ID != id {
			continue
		}
		if !c.Started(id) {
			return nil
		}
		if err := c.n.store.PutCheckpoint(earlierRuns, []storage.Entry{{Name: entry.Name}}); err != nil {
			return err
		}
	}
	return c.Container.Remove(ctx, id)
}
