package node

import (
	"testing"

	"github.com/tsdlplatform/tsdl-platform/managers"
)

func TestASilentNodeIsNoMistakeInTheModel(t *testing.T) {
	ctx, explain := watchAnswers(t.Context())
	mistake := managers.Wrong.Errorf("ask node a: lost the connection")
	if fault := managers.FaultOf(explain(mistake)); fault != managers.Wrong {
		t.Errorf("while all nodes answer, the fault is %v", fault)
	}
	noteUnanswered(ctx)
	if fault := managers.FaultOf(explain(mistake)); fault != managers.Unavailable || explain(nil) != nil {
		t.Errorf("after a node did not answer, the fault is %v, and success gives %v", fault, explain(nil))
	}
}
