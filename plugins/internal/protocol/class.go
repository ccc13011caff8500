package protocol

import (
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/plugins/internal/pb"
)

// EncodeClasses is undone by [DecodeClasses].
func EncodeClasses(classes []*spec.Class) *pb.ClassList {
	return &pb.ClassList{Classes: each(classes, encodeInfo), Revision: JournalsRevision}
}

// DecodeClasses returns a plugin's classes.
func DecodeClasses(m *pb.ClassList) []*spec.Class { return each(m.Classes, decodeInfo) }

func encodeInfo(c *spec.Class) *pb.Info {
	return &pb.Info{
		Name: c.Name, Doc: c.Doc, Traits: uint32(c.Traits), Params: each(c.Params, encodeParamInfo),
		Inputs: each(c.Inputs, encodePort), Attributes: each(c.Attributes, encodePort), State: c.State, Binds: c.Binds,
		Ontologies: c.Ontologies,
	}
}

func decodeInfo(m *pb.Info) *spec.Class {
	return &spec.Class{
		Name: m.Name, Doc: m.Doc, Traits: agents.Traits(m.Traits), Params: each(m.Params, decodeParamInfo),
		Inputs: each(m.Inputs, decodePort), Attributes: each(m.Attributes, decodePort), State: m.State, Binds: m.Binds,
		Ontologies: m.Ontologies,
	}
}

func encodeParamInfo(p spec.Param) *pb.ParamInfo {
	return &pb.ParamInfo{
		Name: p.Name, Doc: p.Doc, Type: p.Type, Default: p.Default, Required: p.Required, Enum: p.Enum, Min: p.Min, Max: p.Max,
		Secret: p.Secret, Destination: p.Destination, Address: p.Address,
	}
}

func decodeParamInfo(m *pb.ParamInfo) spec.Param {
	return spec.Param{
		Name: m.Name, Doc: m.Doc, Type: m.Type, Default: m.Default, Required: m.Required, Enum: m.Enum, Min: m.Min, Max: m.Max,
		Secret: m.Secret, Destination: m.Destination, Address: m.Address,
	}
}

func encodePort(p spec.Port) *pb.PortInfo {
	return &pb.PortInfo{Name: p.Name, Doc: p.Doc, Type: uint32(p.Type), Optional: p.Optional}
}

func decodePort(m *pb.PortInfo) spec.Port {
	return spec.Port{Name: m.Name, Doc: m.Doc, Type: agents.Type(m.Type), Optional: m.Optional}
}

// EncodeQuestion is undone by [DecodeQuestion].
func EncodeQuestion(class string, params []agents.Param, shape *agents.Shape) *pb.Question {
	return &pb.Question{Class: class, Params: each(params, encodeParam), Shape: encodeShape(shape)}
}

// DecodeQuestion returns the arguments of Declare or Bind.
func DecodeQuestion(m *pb.Question) (class string, params []agents.Param, shape *agents.Shape) {
	return m.Class, each(m.Params, decodeParam), decodeShape(m.Shape)
}

// EncodeAnswer is undone by [DecodeAnswer].
func EncodeAnswer(shape *agents.Shape, problems []agents.Problem) *pb.Answer {
	return &pb.Answer{Shape: encodeShape(shape), Problems: each(problems, func(p agents.Problem) *pb.Problem {
		return &pb.Problem{Param: p.Param, Input: p.Input, Message: p.Message, Line: int64(p.Line)}
	})}
}

// DecodeAnswer returns the results of Declare or Bind.
func DecodeAnswer(m *pb.Answer) (*agents.Shape, []agents.Problem) {
	return decodeShape(m.Shape), each(m.Problems, func(m *pb.Problem) agents.Problem {
		return agents.Problem{Param: m.Param, Input: m.Input, Message: m.Message, Line: int(m.Line)}
	})
}

func encodeParam(p agents.Param) *pb.Param {
	return &pb.Param{Name: p.Name, Value: p.Value, Env: p.Env, Secret: p.Secret}
}

func decodeParam(m *pb.Param) agents.Param {
	return agents.Param{Name: m.Name, Value: m.Value, Env: m.Env, Secret: m.Secret}
}

func encodeShape(s *agents.Shape) *pb.Shape {
	return &pb.Shape{
		Period: int64(s.Period), Virtual: s.Virtual, Loop: s.Loop, Node: s.Node, Zone: s.Zone,
		FilesDir: s.Files.Dir, FilesConfined: s.Files.Confined, Secrets: s.Secrets, Traits: uint32(s.Traits),
		Inputs: each(s.Inputs, encodeBinding), Attributes: each(s.Attributes, encodeAttribute),
		First: encodeTime(s.First), Reads: s.Reads, Writes: s.Writes, Memo: s.Memo,
	}
}

func decodeShape(m *pb.Shape) *agents.Shape {
	if m == nil {
		return new(agents.Shape)
	}
	return &agents.Shape{
		Period: time.Duration(m.Period), Virtual: m.Virtual, Loop: m.Loop, Node: m.Node, Zone: m.Zone,
		Files: agents.Files{Dir: m.FilesDir, Confined: m.FilesConfined}, Secrets: m.Secrets, Traits: agents.Traits(m.Traits),
		Inputs: each(m.Inputs, decodeBinding), Attributes: each(m.Attributes, decodeAttribute),
		First: decodeTime(m.First), Reads: m.Reads, Writes: m.Writes, Memo: m.Memo,
	}
}

func encodeBinding(b agents.Binding) *pb.Binding {
	return &pb.Binding{
		Label: b.Label, Alias: b.Alias, Own: b.Own, Key: b.Key, Type: uint32(b.Type), Delayed: b.Delayed, Optional: b.Optional, Tolerant: b.Tolerant,
	}
}

func decodeBinding(m *pb.Binding) agents.Binding {
	return agents.Binding{
		Label: m.Label, Alias: m.Alias, Own: m.Own, Key: m.Key, Type: agents.Type(m.Type), Delayed: m.Delayed, Optional: m.Optional, Tolerant: m.Tolerant,
	}
}

func encodeAttribute(a agents.Attribute) *pb.Attribute {
	return &pb.Attribute{Name: a.Name, Type: uint32(a.Type), Read: a.Read, ByName: a.ByName}
}

func decodeAttribute(m *pb.Attribute) agents.Attribute {
	return agents.Attribute{Name: m.Name, Type: agents.Type(m.Type), Read: m.Read, ByName: m.ByName}
}

func encodeTime(t time.Time) *pb.Time {
	if t.IsZero() {
		return nil
	}
	_, offset := t.Zone()
	return &pb.Time{Unix: t.Unix(), Nanosecond: int32(t.Nanosecond()), Offset: int32(offset)}
}

func decodeTime(m *pb.Time) time.Time {
	if m == nil {
		return time.Time{}
	}
	t := time.Unix(m.Unix, int64(m.Nanosecond))
	if m.Offset == 0 {
		return t.UTC()
	}
	return t.In(time.FixedZone("", int(m.Offset)))
}
