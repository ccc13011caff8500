package tsdl

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/secret"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
)

// NoAgent returns the error for a name that [Model.Find] does not find.
func NoAgent(m *spec.Model, name string) error {
	own := *m
	own.Agents = ownAgents(m.Agents)
	return fmt.Errorf("model %q has no agent %q%v", m.Name, name, agentHint{model: &own, name: name, compare: true})
}

// FindAttribute returns the index of an agent's attribute. For no name, that is its only one, or else "value".
func FindAttribute(a *spec.Agent, name string) (int, error) {
	names := namesOf(a.Shape.Attributes, func(a *agents.Attribute) string { return a.Name })
	switch i := findAttribute(a.Shape, cmp.Or(name, "value")); {
	case i >= 0:
		return i, nil
	case len(a.Shape.Attributes) == 0:
		return 0, fmt.Errorf("agent %q has no attributes", a.Name)
	case name != "":
		return 0, fmt.Errorf("agent %q has no attribute %q%v", a.Name, name, hint{name, names, "it has"})
	case len(a.Shape.Attributes) > 1:
		return 0, fmt.Errorf("agent %q has several attributes, so name one: %v", a.Name, nameList(names))
	}
	return 0, nil
}

// Amend returns a copy of the model in which some parameters of one agent are changed or added.
// It refuses a change that the rest of a running model would have to follow: one to the agent's
// attributes, its timing or the file that it writes.
// The omitted parameters are left out.
func Amend(m *spec.Model, agent string, params []agents.Param, classes Catalogue, omitted ...string) (*spec.Model, error) {
	i, found := findWhole(m, agent)
	if !found {
		return nil, NoAgent(m, agent)
	}
	amended := clone(m)
	if err := amend(amended, i, params, omitted, classes); err != nil {
		return nil, err
	}
	return amended, nil
}

// findWhole is [Model.Find], but for a shard or a packer it finds the agent of which that is a part.
func findWhole(m *spec.Model, name string) (int, bool) {
	i, found := m.Find(name)
	if found && m.Agents[i].Of != "" {
		return m.Find(m.Agents[i].Of)
	}
	return i, found
}

// clone returns a copy whose agents may be amended.
func clone(m *spec.Model) *spec.Model {
	copied := *m
	copied.Agents = slices.Clone(m.Agents)
	return &copied
}

func classOf(a *spec.Agent, classes Catalogue) (*spec.Class, error) {
	switch info := classes.Class(a.Class); {
	case info == nil:
		return nil, fmt.Errorf("agent %q: unknown class %q", a.Name, a.Class)
	case info.Custom != a.Custom || info.Build != a.Build:
		return nil, fmt.Errorf("agent %q: another class has taken the place of %s; check the nodes' plugins, or apply the model again", a.Name, a.DescribeClass())
	default:
		return info, nil
	}
}

// amend changes, adds or leaves out parameters of agent i, in a clone.
func amend(m *spec.Model, i int, changes []agents.Param, omitted []string, classes Catalogue) error {
	a := &m.Agents[i]
	info, err := classOf(a, classes)
	if err != nil {
		return err
	}
	params, err := mergeParams(info, a.Params, changes)
	if err == nil {
		params, err = omitParams(info, params, omitted)
	}
	if err != nil {
		return fmt.Errorf("agent %q: %w", a.Name, err)
	}
	return replaceParams(m, i, info, params, classes)
}

// replaceParams gives new parameters to agent i and to its parts, which come just before it.
func replaceParams(m *spec.Model, i int, info *spec.Class, params []agents.Param, classes Catalogue) error {
	name := m.Agents[i].Name
	for j := i; j == i || j >= 0 && m.Agents[j].Of == name; j-- {
		a := &m.Agents[j]
		if a.Role == spec.Packer {
			continue
		}
		if err := redeclare(m, a, params, info, classes); err != nil {
			return fmt.Errorf("agent %q: %w", name, err)
		}
		a.Params = params
	}
	return nil
}

// redeclare gives an agent the shape that follows from its new parameters.
func redeclare(m *spec.Model, a *spec.Agent, params []agents.Param, info *spec.Class, classes Catalogue) (err error) {
	shape := &a.Shape // the one that its class sees
	switch {
	case a.Keyed != nil:
		a.Keyed = new(*a.Keyed)
		shape = &a.Keyed.Shape
	case a.Tasks != nil:
		a.Tasks = new(*a.Tasks)
		shape = &a.Tasks.Shape
	case a.Role == spec.Merger:
		return nil
	}
	if *shape, err = reshape(classes, info, a.Params, params, *shape, m.Zone); err != nil {
		if k := a.Keyed; k != nil && info.Traits.Has(agents.ReadsKey) && mentions(params, k.Label) && !mentions(a.Params, k.Label) {
			return fmt.Errorf("%w; to begin using the key %q, change the model's file instead", err, k.Label)
		}
		return err
	}
	if own := *shape; own != a.Shape && own.Reads != "" { // its keys or tasks run where the file is
		a.Shape = new(*a.Shape)
		a.Shape.Reads = own.Reads
		if a.Keyed != nil {
			a.Shape.Memo = own.Memo
		}
	}
	return checkUnwritten(m, *shape)
}

// omitParams removes optional parameters that the class itself names.
func omitParams(info *spec.Class, params []agents.Param, names []string) ([]agents.Param, error) {
	for _, name := range names {
		optional := func(p spec.Param) bool { return p.Name == name && name != spec.Any && !p.Required }
		switch i := paramIndex(params, name); {
		case !slices.ContainsFunc(info.Params, optional):
			return nil, fmt.Errorf("class %s has no optional parameter %q to leave out", info.Name, name)
		case i >= 0 && params[i].Env != "":
			return nil, fmt.Errorf("parameter %q comes from the environment, and cannot be set", name)
		case i >= 0:
			params = slices.Delete(params, i, i+1)
		}
	}
	return params, nil
}

func mergeParams(info *spec.Class, old, changes []agents.Param) ([]agents.Param, error) {
	merged := slices.Clone(old)
	for _, change := range changes {
		change.Value = strings.TrimSpace(change.Value)
		switch i := paramIndex(merged, change.Name); {
		case change.Name == "" || !takesParam(info, change.Name):
			return nil, fmt.Errorf("class %s has no parameter %q%v", info.Name, change.Name, hint{change.Name, paramNames(info), "it takes"})
		case change.Env != "" || i >= 0 && merged[i].Env != "":
			return nil, fmt.Errorf("parameter %q comes from the environment, and cannot be set", change.Name)
		case len(change.Value) > maxValue:
			return nil, fmt.Errorf("parameter %q is longer than %d MiB", change.Name, maxValue>>20)
		case HasMask(change.Value) || change.Value == secret.Hidden:
			return nil, fmt.Errorf("parameter %q has a mask in it; give the secret itself", change.Name)
		case i >= 0 && merged[i].Value == change.Value:
		case i >= 0 && merged[i].Secret != "":
			merged[i] = secret.Mark(change, change.Value)
		case i >= 0:
			merged[i] = change
		default:
			merged = append(merged, change)
		}
	}
	return markSecrets(info, merged), nil
}

// declareAgain declares and binds an agent with the given parameters, and the inputs of its old shape.
func declareAgain(classes Catalogue, info *spec.Class, params []agents.Param, old *agents.Shape, zone string) (*agents.Shape, error) {
	shape := &agents.Shape{Period: old.Period, Virtual: old.Virtual, Files: old.Files, Node: old.Node, Zone: zone}
	if old.Traits.Has(agents.KeepsMemo) {
		shape.Memo = old.Memo
	}
	problems := classes.Declare(info.Name, params, shape)
	shape.Traits &^= agents.Tabular
	shape.Loop, shape.Inputs = old.Loop, slices.Clone(old.Inputs)
	for i := range shape.Inputs {
		shape.Inputs[i].Optional, shape.Inputs[i].Tolerant = false, false
	}
	if info.Binds && len(problems) == 0 {
		answer := bindShape(classes, info.Name, params, shape)
		shape, problems = answer.shape, answer.problems
	}
	if len(problems) > 0 {
		errs := make([]error, len(problems))
		for i, problem := range problems {
			errs[i] = secret.ConcealProblem(problem, params)
		}
		return nil, errors.Join(errs...)
	}
	return shape, nil
}

// reshape returns an agent's shape for new parameters. It keeps the old attributes, and the old way of running.
func reshape(classes Catalogue, info *spec.Class, oldParams, params []agents.Param, old *agents.Shape, zone string) (*agents.Shape, error) {
	shape, err := declareAgain(classes, info, params, old, zone)
	if err != nil {
		return nil, err
	}
	const mayChange = agents.LastStep | agents.Zoned
	rescheduled := func(from *agents.Shape) bool {
		return shape.Period != from.Period || (shape.Traits^from.Traits)&^mayChange != 0
	}
	base, before, after := old, describeAttributes(old), describeAttributes(shape)
	if !slices.Equal(before, after) && old.Reads == "" || rescheduled(old) && shape.Reads == old.Reads {
		// The cause may be a newer version of the class, and not the parameters.
		if unchanged, err := declareAgain(classes, info, oldParams, old, zone); err == nil {
			if base = unchanged; old.Reads == "" { // otherwise it may be the file that has changed
				before = describeAttributes(unchanged)
			}
		}
	}
	const advice = "; change the model's file instead"
	switch {
	case !slices.Equal(before, after):
		return nil, fmt.Errorf("its attributes would change from %v to %v"+advice, nameList(slices.Values(before)), nameList(slices.Values(after)))
	case rescheduled(old) && rescheduled(base):
		return nil, errors.New("the way it is scheduled would change" + advice)
	case shape.Writes != old.Writes:
		return nil, errors.New("the file that it writes would change" + advice)
	}
	shape.Attributes, shape.Period, shape.Traits = old.Attributes, old.Period, old.Traits&^mayChange|shape.Traits&mayChange
	spec.DropUnusedZone(shape)
	return shape, nil
}

func describeAttributes(shape *agents.Shape) []string {
	list := make([]string, len(shape.Attributes))
	for i, a := range shape.Attributes {
		list[i] = fmt.Sprintf("%s (%v)", a.Name, a.Type)
	}
	return list
}

// checkUnwritten refuses a shape that reads a file which the model writes.
func checkUnwritten(m *spec.Model, reader *agents.Shape) error {
	if reader.Reads == "" || reader.Reads == standardStream {
		return nil
	}
	path := reader.Files.Path(reader.Reads)
	for i := range m.Agents {
		if shape := m.Agents[i].Shape; shape.Writes != "" && shape.Files.Path(shape.Writes) == path {
			return fmt.Errorf("it cannot read %s, which agent %q writes", reader.Reads, m.Agents[i].Name)
		}
	}
	return nil
}
