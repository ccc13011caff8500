package signal

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

var leastClass = agents.Define[least]("least", `Compares several agents by one attribute, and passes on the results of the lowest.`+"\n\n```xml"+`
<agent name="best" class="least">
  <input name="fit0"/>
  <input name="fit1"/>
  <parameter name="by">aic</parameter>
  <parameter name="with">order forecast</parameter>
</agent>
`+"```"+`

Inputs whose labels are the same up to the last dot, such as `+"`fit0.aic`"+` and `+"`fit0.next`"+`, form one candidate.
A candidate takes part only if it has just written the attribute `+"`by`"+`, so old results never compete with new ones.
With a period, the candidates' last values take part. A stale value or NaN never wins, and in a tie the first
candidate wins. If there is no winner, the agent writes nothing.`)

type least struct {
	By      string          `param:"by" required:"true" doc:"The attribute to compare, a number."`
	With    []string        `param:"with" doc:"The winner's other attributes to pass on."`
	Inputs  []agents.Input  `input:"*" doc:"The candidates' attributes. Only those listed in the parameters are used."`
	Outputs []agents.Output `output:"*" doc:"The winner's attributes that are listed in the parameters."`

	candidates [][]int
	clocked    bool
}

func (l *least) names() []string { return append([]string{l.By}, l.With...) }

func (l *least) Declare(s *agents.Shape) (err error) {
	names := l.names()
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			err = agents.BadParam("with", "%s is named twice; by is always passed on", name)
			continue
		}
		s.AddAttribute(name, agents.Unknown)
	}
	return err
}

func (l *least) Bind(s *agents.Shape) error {
	for i := range s.Inputs {
		s.Inputs[i].Optional, s.Inputs[i].Tolerant = true, true
	}
	candidates, err := l.group(s.Inputs)
	for _, candidate := range candidates {
		for a, i := range candidate {
			switch in, out := s.Inputs[i], &s.Attributes[a]; {
			case in.Type == agents.Unknown:
			case a == 0 && !in.Type.Feeds(agents.Float):
				return agents.BadInput(in.Label, "%s is of type %v, but by needs a number", in.Label, in.Type)
			case out.Type != agents.Unknown && out.Type != in.Type:
				return agents.BadInput(in.Label, "%s is of type %v, but an earlier %s is of type %v", in.Label, in.Type, out.Name, out.Type)
			default:
				out.Type = in.Type
			}
		}
	}
	return err
}

// group returns each candidate's inputs, in the order of the attributes.
func (l *least) group(inputs []agents.Binding) (candidates [][]int, err error) {
	byLabel := map[string]int{}
	for i, in := range inputs {
		byLabel[in.Label] = i
	}
	for _, in := range inputs {
		owner, found := strings.CutSuffix(in.Label, "."+l.By)
		if !found {
			continue
		}
		var candidate []int
		for _, name := range l.names() {
			i, found := byLabel[owner+"."+name]
			if !found {
				return nil, agents.BadParam("with", "there is no input %s.%s to go with %s", owner, name, in.Label)
			}
			candidate = append(candidate, i)
		}
		candidates = append(candidates, candidate)
	}
	if len(candidates) == 0 {
		return nil, errors.New("no input has a label that ends in ." + l.By)
	}
	return candidates, nil
}

func (l *least) Start(env agents.Env) (err error) {
	l.clocked = env.Shape().Period > 0
	l.candidates, err = l.group(env.Shape().Inputs)
	return err
}

func (l *least) Step(agents.Tick) error {
	var winner []int
	for _, candidate := range l.candidates {
		in := &l.Inputs[candidate[0]]
		if in.Valid() && (in.Fresh() || l.clocked) && !math.IsNaN(in.Float()) && (winner == nil || l.beats(in, &l.Inputs[winner[0]])) {
			winner = candidate
		}
	}
	for a, i := range winner {
		if in := &l.Inputs[i]; in.Has() {
			l.Outputs[a].SetValue(in.Value())
			l.Outputs[a].SetStale(!in.Valid())
		}
	}
	return nil
}

// beats compares two candidates. One that came late may share its step with a newer one, which then wins.
func (l *least) beats(a, b *agents.Input) bool {
	if order := a.Time().Compare(b.Time()); order != 0 && !l.clocked {
		return order > 0
	}
	if a.Type() == agents.Int {
		return a.Int() < b.Int() // as floats, large ones would tie
	}
	return a.Float() < b.Float()
}
