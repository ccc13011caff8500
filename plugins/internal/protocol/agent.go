package protocol

import (
	"fmt"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/host"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/plugins/internal/pb"
)

// EncodeStart is undone by [DecodeStart]. A shape that specs share is sent once.
func EncodeStart(run host.Run, specs []host.Spec) *pb.StartRequest {
	m := &pb.StartRequest{Run: &pb.Run{
		Id: run.ID, Model: run.Model, Seed: run.Seed, Origin: encodeTime(run.Origin),
		Virtual: run.Virtual, Durable: run.Durable, Checkpoint: int64(run.Checkpoint), Rounds: run.Rounds, Resumes: run.Resumes, Offline: run.Offline,
	}}
	shapes := map[*agents.Shape]uint32{}
	m.Specs = each(specs, func(s host.Spec) *pb.Spec {
		shape, sent := shapes[s.Shape]
		if !sent {
			shape = uint32(len(m.Shapes))
			shapes[s.Shape], m.Shapes = shape, append(m.Shapes, encodeShape(s.Shape))
		}
		return &pb.Spec{
			Name: s.Name, Class: s.Class, Params: each(s.Params, encodeParam), Shape: shape, State: s.State, Replay: s.Replay,
			Role: uint32(s.Role), Keyed: encodeKeyed(s.Keyed), Keys: s.Keys, Leased: s.Leased, StandIn: s.StandIn, Revive: s.Revive, AllKeys: s.AllKeys,
		}
	})
	return m
}

// DecodeStart returns the arguments of Start.
func DecodeStart(m *pb.StartRequest) (host.Run, []host.Spec, error) {
	r := m.Run
	run := host.Run{
		ID: r.GetId(), Model: r.GetModel(), Seed: r.GetSeed(), Origin: decodeTime(r.GetOrigin()),
		Virtual: r.GetVirtual(), Durable: r.GetDurable(), Checkpoint: time.Duration(r.GetCheckpoint()), Rounds: r.GetRounds(),
		Resumes: r.GetResumes(), Offline: r.GetOffline(),
	}
	shapes := each(m.Shapes, decodeShape)
	for _, s := range m.Specs {
		if s.Shape >= uint32(len(shapes)) {
			return run, nil, fmt.Errorf("agent %q came without its shape", s.Name)
		}
	}
	return run, each(m.Specs, func(s *pb.Spec) host.Spec {
		return host.Spec{
			Name: s.Name, Class: s.Class, Params: each(s.Params, decodeParam), Shape: shapes[s.Shape], State: s.State, Replay: s.Replay,
			Role: spec.Role(s.Role), Keyed: decodeKeyed(s.Keyed), Keys: s.Keys, Leased: s.Leased, StandIn: s.StandIn, Revive: s.Revive, AllKeys: s.AllKeys,
		}
	}), nil
}

// EncodeFailures is undone by [DecodeFailures].
func EncodeFailures(failures []lane.Failure) []*pb.Failure {
	return each(failures, func(f lane.Failure) *pb.Failure {
		return &pb.Failure{Agent: f.Agent, Message: f.Message, Fatal: f.Fatal, Skipped: f.Skipped}
	})
}

// DecodeFailures returns the result of Start.
func DecodeFailures(failures []*pb.Failure) []lane.Failure {
	return each(failures, func(m *pb.Failure) lane.Failure {
		return lane.Failure{Agent: m.Agent, Message: m.Message, Fatal: m.Fatal, Skipped: m.Skipped}
	})
}

// EncodeFarewells is undone by [DecodeFarewells].
func EncodeFarewells(farewells []lane.Farewell) []*pb.Farewell {
	return each(farewells, func(f lane.Farewell) *pb.Farewell {
		n := f.Notes
		return &pb.Farewell{Agent: f.Agent, Error: f.Error, Notes: &pb.Notes{
			Dropped: n.Dropped, Skipped: n.Skipped, Late: n.Late, Outages: n.Outages, Outage: n.Outage, Files: n.Files,
		}}
	})
}

// DecodeFarewells returns the result of Stop.
func DecodeFarewells(farewells []*pb.Farewell) []lane.Farewell {
	return each(farewells, func(m *pb.Farewell) lane.Farewell {
		n := m.Notes
		return lane.Farewell{Agent: m.Agent, Error: m.Error, Notes: host.Notes{
			Dropped: n.GetDropped(), Skipped: n.GetSkipped(), Late: n.GetLate(), Outages: n.GetOutages(), Outage: n.GetOutage(), Files: n.GetFiles(),
		}}
	})
}
