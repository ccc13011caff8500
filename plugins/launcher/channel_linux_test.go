package launcher

import (
	"fmt"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/host"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
)

func TestLanesBeyondTheLimitOfChannelsUseTheirStreams(t *testing.T) {
	p, _ := load(t, binary(t, "sound"))
	var runners []lane.Runner
	for i := range maxChannels + 1 {
		name := fmt.Sprint("a", i)
		specs := []host.Spec{{Name: name, Class: "actor", Shape: &agents.Shape{Period: time.Second}}}
		runner := openLane(t, p.process, specs, &lane.Plan{Run: testRun.ID, Members: []lane.Member{{Name: name}}})
		if has := runner.(*remoteLane).channel != nil; has != (i < maxChannels) {
			t.Fatalf("lane %d has a channel: %v", i, has)
		}
		must(t, step(runner))
		runners = append(runners, runner)
	}
	_, err := p.process.Open(t.Context(), &lane.Plan{Run: testRun.ID, Members: []lane.Member{{Name: "b"}}}, func() {})
	wantError(t, err, "has not been started")
	for _, runner := range runners {
		runner.Close()
	}
	if n := p.process.channels.Load(); n != 0 {
		t.Errorf("%d channels are left", n)
	}
}

func TestALanesErrorIsTheSameOverAChannel(t *testing.T) {
	p, _ := load(t, binary(t, "sound"))
	for _, taken := range []int32{0, maxChannels} {
		p.process.channels.Store(taken)
		runner := act(t, p, "")
		err := runner.Exchange(&lane.Request{Flows: []lane.Flow{{Index: 9}}}, new(lane.Response))
		wantError(t, err, "plugin sound: a flow names no import of the lane")
		runner.Close()
		if !p.process.child.alive() {
			t.Fatal("the process has ended")
		}
	}
}

func TestAnExchangeThatWasTriedIsMadeOnce(t *testing.T) {
	p, _ := load(t, binary(t, "sound"))
	remote := openPipeline(t, localPool(t), p.process, 1, nil)
	remote.echoes = triesFirst{remote.echoes.(lane.QuickRunner)}
	for i := range 1000 {
		remote.tick(t, false)
		if flows := remote.result.Flows; len(flows) != 1 || len(flows[0].Chunks) != 1 || flows[0].Chunks[0].Seq != uint64(i+1) {
			t.Fatalf("exchange %d gave %+v", i, flows)
		}
	}
}

type triesFirst struct{ lane.QuickRunner }

func (r triesFirst) Exchange(req *lane.Request, resp *lane.Response) error {
	if done, err := r.TryExchange(req, resp); done {
		return err
	}
	return r.QuickRunner.Exchange(req, resp)
}

func TestDamageOnAChannelEndsOnlyItsLane(t *testing.T) {
	p, _ := load(t, binary(t, "sound"))
	runner := act(t, p, "")
	c := runner.(*remoteLane).channel
	must(t, c.Send(func(b []byte) ([]byte, error) { return append(b, 100), nil }))
	if _, err := c.Receive(); err == nil {
		t.Fatal("it was answered")
	}
	wantError(t, step(runner), "plugin sound: unpack an exchange: the data is damaged")
	runner.Close()
	if !p.process.child.alive() {
		t.Error("the process has ended")
	}
}
