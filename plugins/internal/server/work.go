package server

import (
	"context"
	"fmt"

	"github.com/tsdlplatform/tsdl-platform/plugins/internal/pb"
	"github.com/tsdlplatform/tsdl-platform/plugins/internal/protocol"
)

// Work leaves no agent in the pool, so the pool may be closed meanwhile.
func (s *server) Work(ctx context.Context, m *pb.WorkRequest) (*pb.WorkResponse, error) {
	if specs := len(m.Agent.GetSpecs()); specs != 1 {
		return nil, fmt.Errorf("tasks came with %d agents instead of one", specs)
	}
	run, specs, err := protocol.DecodeStart(m.Agent)
	if err != nil {
		return nil, err
	}
	results, err := s.pool.Work(ctx, run, specs[0], m.Tasks)
	return &pb.WorkResponse{Results: results}, err
}
