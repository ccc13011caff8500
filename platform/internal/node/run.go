package node

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/disk"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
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

// savedRunVersion 1 has no settings, and does not tell whether the model was held as a whole.
const savedRunVersion = 2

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

// loadRun returns nil if the store has no run of the model.
func (n *Node) loadRun(model string) (earlier *managers.Earlier, err error) {
	data, err := n.store.Checkpoint(earlierRuns, model)
	if err == nil {
		earlier, err = decodeRun(data)
	}
	if err != nil && !errors.Is(err, storage.ErrNotFound) {
		return nil, fmt.Errorf("read the checkpoint of %s: %w", model, err)
	}
	return earlier, nil
}

// storeRun puts a run in the store, from where the next checkpoint takes it to the disk.
func (n *Node) storeRun(model string, earlier *managers.Earlier) error {
	data, err := json.Marshal(savedRun{savedRunVersion, *earlier})
	if err != nil {
		return err
	}
	return n.store.PutCheckpoint(earlierRuns, []storage.Entry{{Name: model, Data: data}})
}

// UnsetSaved is [Node.Unset] for a run that is in a data folder, and is not running.
func UnsetSaved(dataDir, model, agent string, names []string, log *slog.Logger) (change *managers.Change, err error) {
	if _, err := os.Stat(dataDir); err != nil {
		return nil, managers.Wrong.Errorf("--data-dir: %v", err)
	}
	n := &Node{config: Config{Disk: disk.OS, DataDir: dataDir, Log: log}}
	if err := n.openStore(); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, n.closeStore()) }()
	earlier, err := n.loadRun(model)
	if err != nil {
		return nil, err
	}
	if earlier == nil {
		return nil, managers.Unknown.Errorf("%s holds no `platform run` of a model %q", dataDir, model)
	}
	ended, kept := tsdl.SelectSettings(earlier.Settings, agent, names)
	change = &managers.Change{Model: model, KeptSettings: managers.ShowSettings(kept), EndedSettings: managers.ShowSettings(ended)}
	earlier.Settings = kept
	if err := n.openEvents("", time.Now); err != nil {
		return nil, err
	}
	if len(ended) > 0 {
		n.events.Keep(managers.Event{
			Kind: managers.EventUnset, Model: model, Agent: agent, Text: "in the data folder, while it was not running",
			Changes: managers.EndsOfSettings(change.EndedSettings),
		})
	}
	if err := n.storeRun(model, earlier); err != nil {
		return nil, err
	}
	return change, n.persist()
}

// A Run is a model that was started with [Node.Run].
type Run struct {
	n     *Node
	model string
	// id changes if a rollback goes on from an earlier run.
	id          atomic.Pointer[string]
	interrupted atomic.Bool
}

// Run starts a model, or resumes it if the data folder has a checkpoint of it. Its text may be nil.
func (n *Node) Run(ctx context.Context, m *spec.Model, text *Submission, limit time.Duration) (*Run, error) {
	n.openFolders(m)
	for _, note := range soloNotes(m) {
		n.config.Log.Info(note)
	}
	req := managers.Request{Action: managers.Deploy, Model: m.Name, Checked: m, Source: text.source(), Limit: limit}
	if req.Source != nil {
		req.Source.Tagged = tsdl.Tagged(n.config.Classes)
	}
	if del := ownDelivery(text); n.secure(ctx, del) == nil { // a full disk must not keep a run from starting
		req.Bundle = del.bundle
	}
	req.Date = n.time.Clock.Date()
	flags := " --data-dir " + n.config.DataDir
	if err := n.resume(ctx, &req, text, flags); err != nil {
		return nil, err
	}
	change, err := n.Request(ctx, req)
	n.logSettings("a setting stays in force", managers.ShowSettings(req.Settings))
	if err != nil && len(req.Settings) > 0 {
		return nil, fmt.Errorf("%w\nIf a setting is the cause, end it with `platform unset %s/AGENT%s`", err, m.Name, flags)
	} else if err != nil {
		return nil, err
	}
	n.logSettings("a setting has ended, because the file has changed", change.EndedSettings)
	for _, r := range change.Renamed {
		n.config.Log.Info("an agent goes on under a new name", "agent", r.To, "was", r.From)
	}
	if len(change.Restored) > 0 {
		n.config.Log.Info("brought back the state of " + managers.ListNames(change.Restored))
	}
	if len(change.SetAside) > 0 {
		back := "it comes back if the file has such an agent again"
		if change.Revision > 1 {
			back = fmt.Sprintf("`platform rollback %s %d` brings it back", m.Name, change.Revision-1)
		}
		n.config.Log.Warn(fmt.Sprintf("set aside the state of %s; for %d days, %s", managers.ListNames(change.SetAside), managers.AsideTime/(24*time.Hour), back))
	}
	for _, note := range change.Notes {
		n.config.Log.Info(note)
	}
	d, err := n.managers.Deployment(m.Name)
	if err != nil {
		return nil, err
	}
	r := &Run{n: n, model: m.Name}
	r.id.Store(new(d.ID))
	return r, nil
}

// resume completes a request with what the data folder has of its model. The text may be nil.
func (n *Node) resume(ctx context.Context, req *managers.Request, text *Submission, flags string) (err error) {
	if n.dir == nil {
		return nil
	}
	kept := &Submission{checked: req.Checked}
	if text != nil && len(text.Files) > 0 {
		kept = &Submission{Path: text.Path, Files: text.Files, Set: text.Set, Start: text.Start, tagged: tsdl.Tagged(n.config.Classes)}
	}
	kept.Virtual = req.Checked.Virtual
	req.Text = n.keepText(ctx, kept)
	if req.Earlier, err = n.loadRun(req.Model); err != nil {
		return err
	}
	if req.Legacy, err = n.loadLegacy(req.Model, req.Earlier); err != nil || req.Earlier == nil {
		return err
	}
	settings, err := n.followLegacy(ctx, req)
	if err == nil {
		req.Checked, req.Settings, err = keepSettings(n.config.Classes, req.Checked, settings, flags)
	}
	return err
}

func (n *Node) logSettings(message string, settings []managers.SettingStatus) {
	for _, s := range settings {
		n.config.Log.Info(message, "agent", s.Agent, "parameter", s.Parameter, "value", s.Set.String())
	}
}

// Wait returns when the run has ended or been stopped, with its failure if it had one.
func (r *Run) Wait(ctx context.Context) error {
	for {
		id := *r.id.Load()
		err := r.n.container.Wait(ctx, id)
		if errors.Is(err, container.ErrNotHere) {
			err = nil
		}
		if replaced, failure := r.follow(ctx, id); !replaced || failure != nil {
			return cmp.Or(failure, err)
		}
	}
}

// follow turns to the run that has taken the place of one, if any has, once that has started.
func (r *Run) follow(ctx context.Context, id string) (replaced bool, err error) {
	for ; ; replaced = true {
		changed := r.n.managers.Changed()
		switch d, _ := r.n.managers.Deployment(r.model); {
		case d == nil && !replaced, d != nil && d.ID == id:
			return false, nil
		case d == nil, d.FailedToStart:
			return true, fmt.Errorf("model %q failed to start again", r.model)
		case d.Started:
			if r.id.Store(new(d.ID)); r.interrupted.Load() {
				r.Interrupt()
			}
			return true, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return true, ctx.Err()
		}
	}
}

// Interrupt ends the run early, and keeps its checkpoint. A second call cuts its draining short.
func (r *Run) Interrupt() {
	r.interrupted.Store(true)
	r.n.container.Interrupt(*r.id.Load())
}

// Elapsed tells how far the run has come on its own clock.
func (r *Run) Elapsed() time.Duration { return r.n.container.Elapsed(*r.id.Load()) }

// remembering notes in the data folder what a single node would need to resume each run.
type remembering struct {
	*container.Container
	n *Node
	// archives holds, by run, the archive with which its legacy was last stored.
	archives *sync.Map
}

// keepLegacy stores a model's legacy if that has changed. A setting or a hold does not change it.
func (c remembering) keepLegacy(d *managers.Deployment) error {
	legacy := c.n.managers.Legacy(d.Model.Name)
	if stored, _ := c.archives.Load(d.ID); stored != nil && stored.(*managers.Archive).Same(&legacy.Archive) {
		return nil
	}
	err := c.n.storeLegacy(d.Model.Name, legacy)
	if err == nil {
		c.archives.Store(d.ID, new(legacy.Archive))
	}
	return err
}

func (c remembering) Apply(ctx context.Context, d *managers.Deployment) error {
	if !d.Started || c.n.dir == nil {
		return c.Container.Apply(ctx, d)
	}
	err := errors.Join(c.keepLegacy(d), c.n.storeRun(d.Model.Name, d.Earlier()))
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
		c.archives.Delete(id)
		if err := c.n.storeLegacy(entry.Name, c.n.managers.Legacy(entry.Name)); err != nil {
			return err
		}
		if err := c.n.store.PutCheckpoint(earlierRuns, []storage.Entry{{Name: entry.Name}}); err != nil {
			return err
		}
	}
	return c.Container.Remove(ctx, id)
}
