package checkpoint

import (
	"slices"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/storage"
)

func TestAnUncopiedRecordGivesWayOnlyIfAReaderMayLackIt(t *testing.T) {
	record := func(agent string, at time.Duration) storage.Bundle {
		rec := Record{stamp: stamp{Epoch: 1, Serial: uint64(at / time.Second), Time: int64(at)}}
		return storage.Bundle{Entry: storage.Entry{Name: agentPrefix + agent, Data: encodeRecord(&rec, nil)}}
	}
	stays, movesOff, failsOver := managers.Slot{Epoch: 1}, managers.Slot{Epoch: 2, Prior: 1}, managers.Slot{Epoch: 2, Prior: 1, From: "old", FailedOver: true}
	for name, c := range map[string]struct {
		producer, reader managers.Slot
		uncopied         time.Duration
		want             bool
	}{
		"a move":                                 {movesOff, stays, 6 * time.Second, false},
		"a drain":                                {movesOff, movesOff, 6 * time.Second, false},
		"a failover":                             {failsOver, failsOver, 6 * time.Second, true},
		"two failovers":                          {managers.Slot{Epoch: 3, Prior: 2, From: "next", FailedOver: true, FirstLost: 1}, failsOver, 6 * time.Second, true},
		"a failover after a move":                {managers.Slot{Epoch: 3, Prior: 2, From: "next", FailedOver: true, FirstLost: 2}, stays, 6 * time.Second, false},
		"a failover after a copied checkpoint":   {failsOver, failsOver, 5 * time.Second, false},
		"a failover that would give up too much": {failsOver, failsOver, time.Hour, false},
		"a move while the reader fails over":     {movesOff, failsOver, 6 * time.Second, true},
		"a move from a node that died meanwhile": {managers.Slot{Epoch: 4, Prior: 1, From: "old"}, stays, 6 * time.Second, true},
		"a move from a node that died earlier":   {managers.Slot{Epoch: 6, Prior: 1, From: "old"}, stays, 6 * time.Second, false},
		"a restart":                              {stays, stays, 6 * time.Second, false},
		"a restart after the reader has left":    {stays, movesOff, 6 * time.Second, true},
	} {
		d := &managers.Deployment{ID: "r", Slots: []managers.Slot{c.producer, c.reader}, Model: &spec.Model{
			Agents: []spec.Agent{{Name: "producer"}, {Name: "reader", Inputs: []spec.Input{{Agent: 0}}}}, Order: []int{0, 1},
		}}
		p, latest := newPeer(t), []storage.Bundle{record("producer", c.uncopied), record("reader", c.uncopied)}
		answers := map[string]fetchAnswer{"holder": {Records: []storage.Bundle{record("producer", 5*time.Second)}}, "old": {Records: latest}}
		if c.producer == stays {
			delete(answers, "old")
			if _, err := p.shelf.putCopies("r", latest, nil); err != nil {
				t.Fatal(err)
			}
		}
		arrivals := []map[string]uint64{{"producer": c.producer.Epoch}}
		if c.reader == failsOver {
			arrivals = append(arrivals, map[string]uint64{"producer": c.producer.Epoch, "reader": c.reader.Epoch})
		}
		for _, epochs := range arrivals {
			rewinds := slices.DeleteFunc(openRun(p.Keeper).rewinds(d, epochs, answers), func(w rewind) bool { return w.name != agentPrefix+"producer" })
			if got := len(rewinds) == 1 && stampOf(rewinds[0].copied.Data).Serial == 5; got != c.want || len(rewinds) > 1 {
				t.Errorf("%s, as %v arrive: %+v", name, epochs, rewinds)
			}
		}
	}
}

func TestANodeThatIsBehindKeepsNoCopyOfAnAgentThatHasFailedOver(t *testing.T) {
	var c claims
	c.note(fetchRequest{Run: "r", Epochs: map[string]uint64{"moved": 5, "lost": 5}, FailedOver: []string{"lost"}})
	for _, want := range []struct {
		agent   string
		epoch   uint64
		refused bool
	}{{"moved", 4, false}, {"lost", 4, true}, {"lost", 5, false}} {
		copied := checkpointCopy{Run: "r", Unchanged: map[string]stamp{agentPrefix + want.agent: {Epoch: want.epoch}}}
		if c.failedOver(&copied, nil) != want.refused {
			t.Errorf("want %+v", want)
		}
	}
}
