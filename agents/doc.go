// Package agents is the SDK in which every class is written, built-in or plugin.
//
// An agent is a struct with a Step method. Its tagged fields declare its parameters, inputs,
// attributes and state:
//
//	type Smooth struct {
//		Alpha float64             `param:"alpha" default:"0.2" doc:"Weight of the newest sample."`
//		X     agents.In[float64]  `input:"x"`
//		Value agents.Out[float64] `output:"value"`
//		Level float64             `state:"level"`
//	}
//
// A param field is a string, bool, number, [time.Duration], []float64, []string or
// [encoding.TextUnmarshaler], or a pointer to one, which stays nil unless the parameter is given.
// It may also carry the tags default, required:"true", enum:"a b", min and max. A []Param field
// tagged param:"*" collects the parameters that no other field takes.
//
// An input field is an [In], which must be connected unless it is tagged optional:"true", or a
// []Input tagged input:"*", which takes any number of inputs.
//
// An output field is an [Out], or a []Output tagged output:"*", which holds the attributes that
// [Declarer] adds.
//
// A state field is of any type without channels, functions or interfaces. It survives restarts,
// updates and moves, matched by name.
//
// Fields of embedded structs count as the agent's own. Any of them may have a doc tag.
//
// The platform never calls two methods of one agent at once.
package agents
