package checkpoint

import (
	"slices"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/storage"
)

func recordOf(agent string, born, epoch, serial uint64) storage.Bundle {
	data := encodeRecord(&Record{stamp: stamp{Epoch: epoch, Serial: serial}, born: born}, new(lane.Snapshot).Append(nil))
	return storage.Bundle{Entry: storage.Entry{Name: agentPrefix + agent, Data: data}}
}

func TestARecordThatIsSetAsideOutlastsItsName(t *testing.T) {
	first, last, successor := recordOf("x", 1, 2, 7), recordOf("x", 1, 2, 8), recordOf("x", 5, 5, 1)
	aside := &managers.Aside{Run: "r", Version: 5, Agents: []managers.KeptAgent{{Name: "x", Born: 1}}}
	d := &managers.Deployment{Model: &spec.Model{Agents: []spec.Agent{{Name: "x"}}}, Slots: []managers.Slot{{Born: 5}}}
	for _, order := range [][]storage.Bundle{{first, last, successor}, {first, successor, last}, {successor, last, first}} {
		k := newKeeper(t)
		for _, rec := range append(order, recordOf("gone", 1, 1, 1), recordOf("coming", 9, 9, 1)) {
			if _, err := k.shelf.putCopies("r", []storage.Bundle{rec}, nil); err != nil {
				t.Fatal(err)
			}
		}
		sweep := func(asides ...*managers.Aside) []string {
			k.config.Cluster = new(Cluster)
			defer func() { k.config.Cluster = nil }()
			if err := k.Sweep("r", d, managers.Inventory{Revision: 8, Asides: asides}); err != nil {
				t.Fatal(err)
			}
			names, _ := k.config.Store.CheckpointNames("r")
			slices.Sort(names)
			return names
		}
		if names := sweep(aside); !slices.Equal(names, []string{"agent/coming", "agent/x", "former/x@1"}) {
			t.Errorf("the shelf has %q", names)
		}
		found, err := k.Collect(t.Context(), aside)
		if err != nil || len(found.Records()) != 1 || stampOf(found.Records()[0].Data) != stampOf(last.Data) || k.SizeOf(aside) != len(last.Data) {
			t.Errorf("the aside gives %+v, %v", found, err)
		}
		if names := sweep(); !slices.Equal(names, []string{"agent/coming", "agent/x"}) {
			t.Errorf("without the aside, the shelf has %q", names)
		}
	}
}
