package global

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/acl"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

func TestALeaderDecidesNothingBeforeItHasSetItsClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := &Manager{Replica: NewReplica(), Aligned: make(chan struct{})}
		g.Consensus, g.Now = unopposed{g.Replica}, func() int64 {
			select {
			case <-g.Aligned:
			default:
				t.Error("the clock was read before it was set")
			}
			return 1
		}
		hold := func() contract.Fault {
			_, err := g.Handle(t.Context(), &acl.Letter{Request: &contract.Request{Action: contract.Hold, Model: "m"}}, func() {})
			return contract.FaultOf(err)
		}
		if fault := hold(); fault != contract.Unavailable {
			t.Errorf("without a clock, the fault is %v", fault)
		}
		time.AfterFunc(time.Second, func() { close(g.Aligned) })
		if fault := hold(); fault != contract.Unknown {
			t.Errorf("for a model that is not running, the fault is %v", fault)
		}
	})
}
