package node

import (
	"testing"

	"github.com/tsdlplatform/tsdl-platform/managers/protocol/protocoltest"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/mesh"
)

func TestEveryFieldThatIsSentComesBack(t *testing.T) {
	roundTrip(t, getService)
	roundTrip(t, watchService)
	roundTrip(t, valuesService)
	roundTrip(t, inquiryService)
	roundTrip(t, alarmsService)
	roundTrip(t, traceService)
	roundTrip(t, listService)
	roundTrip(t, questionService)
	roundTrip(t, filesService)
	roundTrip(t, pluginService)
	roundTrip(t, clockService)
	roundTrip(t, eventsService)
	roundTrip(t, keepEventsService)
	roundTrip(t, readHistoryService)
	roundTrip(t, listHistoryService)
	roundTrip(t, recordingService)
}

func roundTrip[Q, A any](t *testing.T, s mesh.Service[Q, A]) { protocoltest.Method[Q, A](t, string(s)) }
