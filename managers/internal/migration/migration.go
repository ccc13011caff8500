// Package migration reads the commands and states that earlier releases have stored.
//
// Format 1 is a gob. It is decoded into frozen copies of the types that wrote it, and written again as
// today's protobuf message, so the types that the program works with can change freely.
package migration

import (
	"bytes"
	"encoding/gob"
	"slices"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
	"github.com/tsdlplatform/tsdl-platform/managers/protocol"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// Format1 is the first byte of what the first release stored.
const Format1 = 1

// Command turns a command of format 1, without its first byte, into the message Command.
func Command(data []byte) ([]byte, error) { return convert[command](data, "Command") }

// State turns a state of format 1, without its first byte, into the message State.
func State(data []byte) ([]byte, error) { return convert[state](data, "State") }

func convert[T command | state](data []byte, message string) ([]byte, error) {
	var value T
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&value); err != nil {
		return nil, err
	}
	return protocol.For[T](message).Encode(&value), nil
}

// InferSettings completes deployments of format 1, which has the values that were set in its models,
// but no record that they were. Every parameter that differs from a model's kept text becomes a
// setting. Parameters with secret constants get their marks.
// It reads nothing but that text, so all nodes find the same.
func InferSettings(deployments map[string]*contract.Deployment) {
	for _, d := range deployments {
		if d.Model != nil && d.Source != nil {
			text := tsdl.Parse(d.Source.Path, tsdl.Options{Set: d.Source.Set, ReadFile: d.Source.ReadFile})
			text.MarkSecrets(d.Model)
			d.Settings = text.Settings(d.Model)
		}
	}
}

// RestoreTablePaths gives each lookup of format 1 the path that its model wrote, in place of the absolute
// path on the node that checked it. Its table is in the model, so it can then run on any node.
func RestoreTablePaths(deployments map[string]*contract.Deployment) {
	for _, d := range deployments {
		if d.Model == nil {
			continue
		}
		for i := range d.Model.Agents {
			a := &d.Model.Agents[i]
			if a.Class != "lookup" {
				continue
			}
			path := a.Param("path").Value
			a.Shape = reading(a.Shape, path)
			if a.Keyed != nil {
				a.Keyed.Shape = reading(a.Keyed.Shape, path)
			}
			if a.Tasks != nil {
				a.Tasks.Shape = reading(a.Tasks.Shape, path)
			}
		}
	}
}

// classes1 are the built-in classes of the release that wrote format 1.
var classes1 = strings.Fields(`arima assert constant csv.read csv.write ewma expr jsonl.read jsonl.write least lookup lowpass modbus.read
	modbus.write mqtt.publish mqtt.subscribe noise pid plot print sequence sine statespace step threshold watchdog window`)

// MarkCustom notes which agents of format 1 have a user's class, since a built-in one may now have its name.
func MarkCustom(deployments map[string]*contract.Deployment) {
	for _, d := range deployments {
		if d.Model == nil {
			continue
		}
		for i := range d.Model.Agents {
			a := &d.Model.Agents[i]
			a.Custom = !a.Foreign && !slices.Contains(classes1, a.Class)
		}
	}
}

// reading returns a shape that reads the given path, if it reads a file at all.
func reading(shape *agents.Shape, path string) *agents.Shape {
	if shape.Reads != "" {
		shape = new(*shape)
		shape.Reads = path
	}
	return shape
}
