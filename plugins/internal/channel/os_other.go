//go:build !linux

package channel

import (
	"errors"

	"github.com/tsdlplatform/tsdl-platform/plugins/internal/pb"
)

// Offer fails on this system.
func Offer() (*Channel, *pb.Channel, error) { return nil, nil, errors.ErrUnsupported }

// Join fails on this system.
func Join(*pb.Channel) (*Channel, error) { return nil, errors.ErrUnsupported }

type files struct{ in, out *pipe }

func (*files) releaseMemory() {}

type pipe struct{}

func (*pipe) transfer([]byte) (int, error) { return 0, ErrClosed }

func (*pipe) close() {}

func yield() {}
