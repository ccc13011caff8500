package checkpoint

import (
	"testing"

	"github.com/tsdlplatform/tsdl-platform/managers/protocol/protocoltest"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/mesh"
)

func TestEveryFieldThatIsSentComesBack(t *testing.T) {
	roundTrip(t, copyService)
	roundTrip(t, fetchService)
	roundTrip(t, collectService)
}

func roundTrip[Q, A any](t *testing.T, s mesh.Service[Q, A]) { protocoltest.Method[Q, A](t, string(s)) }
