package logic

import "github.com/tsdlplatform/tsdl-platform/agents"

var latchClass = agents.Define[latch]("latch", `Remembers that a bool was true, until it is reset.`+"\n\n```xml"+`
<agent name="tripped" class="latch">
  <input name="hot" attribute="active" as="set"/>
  <input name="clear" as="reset"/>
</agent>
`+"```"+`

The value starts out false. It turns true when `+"`set`"+` is true, and false when `+"`reset`"+` is true and
`+"`set`"+` is not. A stale input neither sets nor resets it. If `+"`set`"+` was true when it turned stale, the latch
cannot be reset, so a trip stays while its cause is unknown.`, agents.HoldsLevels)

type latch struct {
	Set   agents.In[bool]  `input:"set" doc:"Makes the value true."`
	Reset agents.In[bool]  `input:"reset" doc:"Makes the value false."`
	Value agents.Out[bool] `output:"value" doc:"Whether the latch is set."`
	Level bool             `state:"level"`
}

func (l *latch) Bind(s *agents.Shape) error {
	for i := range s.Inputs {
		s.Inputs[i].Optional, s.Inputs[i].Tolerant = true, s.Inputs[i].Label == "reset"
	}
	return nil
}

func (l *latch) Start(agents.Env) error {
	l.Value.Set(l.Level)
	return nil
}

func (l *latch) Step(agents.Tick) error {
	switch {
	case isTrue(&l.Set):
		l.Level = true
	case isTrue(&l.Reset) && !l.Set.Get():
		l.Level = false
	}
	l.Value.Set(l.Level)
	return nil
}
