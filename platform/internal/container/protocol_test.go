package container

import (
	"testing"

	"github.com/tsdlplatform/tsdl-platform/managers/protocol/protocoltest"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/mesh"
)

func TestEveryFieldThatIsSentComesBack(t *testing.T) {
	roundTrip(t, taskService)
	roundTrip(t, endService)
}

func roundTrip[Q, A any](t *testing.T, s mesh.Service[Q, A]) { protocoltest.Method[Q, A](t, string(s)) }
