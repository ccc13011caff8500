package protocol

import (
	"fmt"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/plugins/internal/pb"
)

// EncodePlan is undone by [DecodePlan].
func EncodePlan(p *lane.Plan) *pb.Plan {
	return &pb.Plan{Run: p.Run, Members: each(p.Members, encodeMember), Imports: each(p.Imports, encodeImport), Mode: uint32(p.Mode), Image: p.Image}
}

// DecodePlan returns the plan of a lane.
func DecodePlan(m *pb.Plan) (*lane.Plan, error) {
	p := &lane.Plan{Run: m.GetRun(), Members: each(m.GetMembers(), decodeMember), Imports: each(m.GetImports(), decodeImport)}
	p.Mode, p.Image = lane.Mode(m.GetMode()), m.GetImage()
	for i, member := range m.GetMembers() {
		if len(member.Snapshot) == 0 {
			continue
		}
		var err error
		if p.Members[i].Snapshot, err = lane.DecodeSnapshot(member.Snapshot); err != nil {
			return nil, fmt.Errorf("agent %q: %w", member.Name, err)
		}
	}
	return p, nil
}

func encodeMember(v lane.Member) *pb.Member {
	m := &pb.Member{
		Name: v.Name, Policy: uint32(v.Policy), MaxLag: int64(v.MaxLag), Timeout: int64(v.Timeout),
		Inputs: each(v.Inputs, encodeInput), Exported: v.Exported, CanWait: v.CanWait, Fleeting: v.Fleeting, Held: v.Held, Since: v.Since,
		PassesAlarms: v.PassesAlarms,
		Stopped:      v.Stopped, Stage: int32(v.Stage), Operations: each(v.Operations, encodeOperation), Outside: v.Outside, Recorded: int32(v.Recorded),
	}
	if v.Snapshot != nil {
		m.Snapshot = v.Snapshot.Append(nil)
	}
	return m
}

func decodeMember(m *pb.Member) lane.Member {
	return lane.Member{
		Name: m.Name, Policy: spec.Policy(m.Policy), MaxLag: time.Duration(m.MaxLag), Timeout: time.Duration(m.Timeout),
		Inputs: each(m.Inputs, decodeInput), Exported: m.Exported, CanWait: m.CanWait, Fleeting: m.Fleeting, Held: m.Held, Since: m.Since,
		PassesAlarms: m.PassesAlarms,
		Stopped:      m.Stopped, Stage: int(m.Stage), Operations: each(m.Operations, decodeOperation), Outside: m.Outside, Recorded: int(m.Recorded),
	}
}

func encodeInput(in lane.Input) *pb.Input {
	return &pb.Input{
		From: int32(in.From), Imported: in.Imported, Attribute: int32(in.Attribute),
		Initial: encodeValue(in.Initial), Fallback: encodeValue(in.Fallback), MaxAge: int64(in.MaxAge), Silent: in.Silent,
	}
}

func decodeInput(m *pb.Input) lane.Input {
	return lane.Input{
		From: int(m.From), Imported: m.Imported, Attribute: int(m.Attribute),
		Initial: decodeValue(m.Initial), Fallback: decodeValue(m.Fallback), MaxAge: time.Duration(m.MaxAge), Silent: m.Silent,
	}
}

func encodeValue(v *agents.Value) *pb.Value {
	if v == nil {
		return nil
	}
	return &pb.Value{Type: uint32(v.Type), Bool: v.Bool, Float: v.Float, Int: v.Int, Text: v.Text, Floats: v.Floats}
}

func decodeValue(m *pb.Value) *agents.Value {
	if m == nil {
		return nil
	}
	return &agents.Value{Type: agents.Type(m.Type), Bool: m.Bool, Float: m.Float, Int: m.Int, Text: m.Text, Floats: m.Floats}
}

func encodeImport(v lane.Import) *pb.Import {
	return &pb.Import{
		Agent: v.Agent, Attributes: each(v.Attributes, encodeAttribute),
		After: encodeInstant(nil, v.After.At), AfterSeq: v.After.Seq,
		Since: v.Since, Wait: int64(v.Wait), CanWait: v.CanWait, Strict: v.Strict, Pulses: v.Pulses, Lapses: each(v.Lapses, encodeLapse),
	}
}

func decodeImport(m *pb.Import) lane.Import {
	return lane.Import{
		Agent: m.Agent, Attributes: each(m.Attributes, decodeAttribute),
		After: lane.Position{At: decodeInstant(m.After), Seq: m.AfterSeq},
		Since: m.Since, Wait: time.Duration(m.Wait), CanWait: m.CanWait, Strict: m.Strict, Pulses: m.Pulses, Lapses: each(m.Lapses, decodeLapse),
	}
}

func encodeLapse(v lane.Lapse) *pb.Lapse {
	return &pb.Lapse{After: encodeInstant(nil, v.After), Until: encodeInstant(nil, v.Until), At: v.At}
}

func decodeLapse(m *pb.Lapse) lane.Lapse {
	return lane.Lapse{After: decodeInstant(m.After), Until: decodeInstant(m.Until), At: m.At}
}

func encodeOperation(v spec.Operation) *pb.Operation {
	return &pb.Operation{
		Agent: v.Agent, Verb: string(v.Verb), At: int64(v.At), Until: int64(v.Until), Key: v.Key, Keyed: v.Keyed, Seen: int64(v.Seen),
		Attribute: v.Attribute, Value: v.Value, Stale: v.Stale, KeepsValue: v.KeepsValue,
	}
}

func decodeOperation(m *pb.Operation) spec.Operation {
	return spec.Operation{
		Agent: m.Agent, Verb: spec.Verb(m.Verb), At: time.Duration(m.At), Until: time.Duration(m.Until), Key: m.Key, Keyed: m.Keyed, Seen: time.Duration(m.Seen),
		Attribute: m.Attribute, Value: m.Value, Stale: m.Stale, KeepsValue: m.KeepsValue,
	}
}
