package node

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/managers/protocol"
	"github.com/tsdlplatform/tsdl-platform/storage"
)

// legacies is where the store's checkpoints hold each model's [managers.Legacy], as this version and a protobuf message.
const (
	legacies      = "legacies"
	legacyVersion = 1
)

var legacyCodec = protocol.For[managers.Legacy]("Legacy")

func decodeLegacy(data []byte) (*managers.Legacy, error) {
	if len(data) == 0 || data[0] != legacyVersion {
		return nil, fmt.Errorf("it is not in format %d, which this program reads", legacyVersion)
	}
	legacy, err := legacyCodec.Decode(data[1:])
	if err == nil && legacy.Deployment != nil {
		err = legacy.Deployment.Check()
	}
	return &legacy, err
}

func (n *Node) storeLegacy(model string, legacy *managers.Legacy) error {
	return n.store.PutCheckpoint(legacies, []storage.Entry{{Name: model, Data: legacyCodec.Append([]byte{legacyVersion}, legacy)}})
}

// loadLegacy returns nil if the data folder has nothing of a model. The deployment is that of the earlier run, which may be nil.
func (n *Node) loadLegacy(model string, earlier *managers.Earlier) (*managers.Legacy, error) {
	legacy := new(managers.Legacy)
	data, err := n.store.Checkpoint(legacies, model)
	if err == nil {
		legacy, err = decodeLegacy(data)
	} else if errors.Is(err, storage.ErrNotFound) && earlier == nil {
		return nil, nil
	}
	if err != nil && !errors.Is(err, storage.ErrNotFound) {
		return nil, fmt.Errorf("read the revisions of %s: %w", model, err)
	}
	if archive, _ := n.managers.Archive(); len(archive.RevisionsOf(model)) > 0 { // this process has left it
		legacy.Archive = managers.Archive{}
	}
	if earlier == nil {
		legacy.Deployment = nil
		return legacy, nil
	}
	if legacy.Deployment == nil || legacy.Deployment.ID != earlier.ID {
		if err := n.inferDeployment(legacy, model, earlier); err != nil {
			return nil, err
		}
	}
	d, held := legacy.Deployment, setOf(earlier.Held)
	d.Settings = slices.Clone(earlier.Settings)
	for i := range d.Slots {
		d.Slots[i].Held = held[d.Model.Agents[i].Name] && !earlier.ModelHeld
	}
	return legacy, nil
}

// inferDeployment describes a run of which an earlier release has left only the records.
func (n *Node) inferDeployment(legacy *managers.Legacy, model string, earlier *managers.Earlier) error {
	classes, latest, err := n.container.RecordedClasses(earlier.ID)
	if err != nil {
		return err
	}
	d := &managers.Deployment{ID: earlier.ID, Start: earlier.Start, Model: &spec.Model{Name: model}, Slots: make([]managers.Slot, len(classes))}
	for i, name := range slices.Sorted(maps.Keys(classes)) {
		d.Model.Agents, d.Slots[i].Born = append(d.Model.Agents, spec.Agent{Name: name, Class: classes[name]}), 1
	}
	legacy.Revision, legacy.Deployment, legacy.Inferred = max(legacy.Revision, latest), d, true
	return nil
}

// followLegacy readies a request that resumes a run for what its model has renamed or brought back. It returns the settings to keep.
func (n *Node) followLegacy(ctx context.Context, req *managers.Request) ([]spec.Setting, error) {
	earlier := req.Earlier
	descent, err := req.Legacy.Archive.Trace(managers.Succession{Old: req.Legacy.Deployment, Resumes: true, Model: req.Checked})
	if err == nil {
		req.Lost, _, err = n.missingState(ctx, descent)
	}
	if err != nil {
		return nil, err
	}
	settings, _ := descent.CarrySettings(earlier.Settings, req.Checked)
	settings, names := slices.Clone(settings), descent.NewNames()
	replaced := func(name string) bool {
		whole, _ := spec.SplitPart(name)
		return descent.Renamed[whole] != "" && names[whole] == ""
	}
	earlier.Held = slices.DeleteFunc(earlier.Held, replaced)
	for i, name := range earlier.Held {
		earlier.Held[i] = spec.Renamed(name, names)
	}
	earlier.Settings = slices.DeleteFunc(earlier.Settings, func(s spec.Setting) bool { return replaced(s.Agent) })
	for i, s := range earlier.Settings {
		earlier.Settings[i].Agent = spec.Renamed(s.Agent, names)
	}
	earlier.Operations = slices.DeleteFunc(earlier.Operations, func(o spec.Operation) bool { return replaced(o.Agent) })
	for i, o := range earlier.Operations {
		earlier.Operations[i].Agent = spec.Renamed(o.Agent, names)
	}
	return settings, nil
}
