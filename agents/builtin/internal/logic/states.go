package logic

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/formula"
)

var statesClass = agents.Define[states]("states", `Runs a state machine, such as the start sequence of a pump.`+"\n\n```xml"+`
<agent name="seq" class="states">
  <input name="demand" as="want"/>
  <input name="plc" attribute="running" as="running"/>
  <input name="clear" as="reset"/>
  <parameter name="rules">
    idle     -> starting: want for 3s
    starting -> run:      running
    starting -> tripped:  after 5s
    run      -> idle:     not want
    tripped  -> idle:     reset
  </parameter>
</agent>
`+"```"+`

Each line of `+"`rules`"+` leads from one state to another when its condition is true. A condition is a formula over the inputs, as
in `+"`expr`"+`. Add `+"`for 3s`"+` if it must have been true for that long in this state. Write `+"`after 5s`"+` in place of
a formula to leave a state after that time. `+"`*`"+` on the left stands for any other state, and `+"`#`"+` begins a line of comment.

- The agent starts in the first state that is named. If your first rule is like `+"`* -> tripped`"+`, name the
  starting state alone on a line above it.
- The first rule that applies wins. One step may follow several rules in a row, but enters no state twice.
- A rule does not apply while one of its inputs is stale or has no value, unless it tests that
  input with `+"`stale`"+`. The time of its `+"`for`"+` stands still meanwhile. The attributes are never stale.
- Without a period, the agent also steps when a `+"`for`"+` or an `+"`after`"+` is up, or an input reaches its
  `+"`max-age`"+`. It checks a formula such as `+"`hour() >= 22`"+` every minute, and a formula with `+"`t`"+` or `+"`time`"+` every
  second. It writes at the start, at each sample and at each change of state.
- An update keeps the present state and the time spent in it. It also keeps the time of each `+"`for`"+` whose formula is unchanged.
  If the update removes the present state, `+"`apply`"+` warns, and the agent goes to the first state.
- The times stand still while the agent is stopped, held, or down for 10 s or more.
- A state may have the same name as an input. In a formula, that name means the input.`, agents.SelfStarting, agents.HoldsLevels, agents.ReadsKey)

type states struct {
	Rules  string             `param:"rules" required:"true" doc:"One rule a line, as FROM -> TO: CONDITION."`
	Inputs []agents.Input     `input:"*" doc:"As many inputs as you like, of any type."`
	State  agents.Out[string] `output:"state" doc:"The name of the present state."`
	Flags  []agents.Output    `output:"*" doc:"A bool named after each state, which is true in that state."`
	Stay   stay               `state:"stay"`
	waker

	chart *chart
	// exits lists the rules that leave each state.
	exits [][]exit
	// current is the index of Stay.State.
	current int
	// spare and entered are kept only for their memory.
	spare   []timedCondition
	entered []int
}

// A stay is the time spent in one state. It goes by names and texts, so that it fits changed rules.
type stay struct {
	State string
	Time  stopwatch
	// Conditions has an element for each rule with "for" that leaves the state.
	Conditions []timedCondition
}

// An exit is a rule with its condition, which is nil for "after".
type exit struct {
	*rule
	test *formula.Condition
}

type timedCondition struct {
	Text string
	Held stopwatch
}

func (st *states) Declare(s *agents.Shape) error {
	if s.Secret("rules") {
		return agents.BadParam("rules", "they cannot come from the environment, because they name the attributes")
	}
	c, err := parseChart(st.Rules)
	if c != nil {
		for _, name := range c.states {
			s.AddAttribute(name, agents.Bool)
		}
	}
	return err
}

func (st *states) Bind(s *agents.Shape) error {
	for i := range s.Inputs {
		s.Inputs[i].Optional, s.Inputs[i].Tolerant = true, true
	}
	return st.compile(s)
}

func (st *states) compile(s *agents.Shape) (err error) {
	if st.chart, err = parseChart(st.Rules); err != nil {
		return err
	}
	var problems []error
	st.exits = make([][]exit, len(st.chart.states))
	for i := range st.chart.rules {
		r := exit{rule: &st.chart.rules[i]}
		var err error
		if r.condition != "" {
			r.test, err = formula.NewCondition(r.condition, s)
		}
		for state := range st.exits {
			if r.leaves(state) {
				st.exits[state] = append(st.exits[state], r)
			}
		}
		if mistake, ok := errors.AsType[*formula.Error](err); ok {
			err = errors.New(mistake.Message) // its place would count from the colon
		}
		if err != nil {
			problems = append(problems, r.problem(err))
		}
	}
	return errors.Join(problems...)
}

func (st *states) Start(env agents.Env) error {
	if err := st.compile(env.Shape()); err != nil {
		return err
	}
	st.start(env, st.Rules)
	old := st.Stay
	if st.current = slices.Index(st.chart.states, old.State); st.current < 0 {
		if old.State != "" {
			env.Log().Warn("its state is gone, so it goes to the first", "state", old.State)
		}
		st.current, old = 0, stay{}
		env.Wake()
	}
	st.Stay = st.enter(st.current, nil)
	st.Stay.Time = old.Time
	for i, c := range st.Stay.Conditions {
		if j := slices.IndexFunc(old.Conditions, func(o timedCondition) bool { return o.Text == c.Text }); j >= 0 {
			st.Stay.Conditions[i] = old.Conditions[j]
		}
	}
	st.write()
	return nil
}

// enter begins a stay, whose conditions use the given memory.
func (st *states) enter(state int, memory []timedCondition) stay {
	s := stay{State: st.chart.states[state], Conditions: memory[:0]}
	for _, r := range st.exits[state] {
		if r.test != nil && r.delay > 0 {
			s.Conditions = append(s.Conditions, timedCondition{Text: r.condition})
		}
	}
	return s
}

// Step works on a copy of the stay, so that a formula which fails changes nothing.
func (st *states) Step(t agents.Tick) error {
	state, s := st.current, st.Stay
	s.Conditions = append(st.spare[:0], s.Conditions...)
	s.Time.pass(t.Dt)
	for i := range s.Conditions {
		s.Conditions[i].Held.pass(t.Dt)
	}
	st.entered = st.entered[:0]
	next, wait, err := st.choose(t, state, &s)
	for ; next != nil; next, wait, err = st.choose(t, state, &s) {
		state, s = next.to, st.enter(next.to, s.Conditions)
		st.entered = append(st.entered, state)
	}
	if err != nil {
		return err
	}
	isFirst := !st.Stay.Time.Running
	writes := isFirst || len(st.entered) > 0 || st.clocked
	s.Time.Running = true
	st.current, st.Stay, st.spare = state, s, st.Stay.Conditions
	for i := 0; i < len(st.Inputs) && !st.clocked; i++ {
		wait, writes = min(wait, untilChange(&st.Inputs[i], t)), writes || st.Inputs[i].Fresh()
	}
	if writes {
		st.write()
	}
	st.wakeIn(t, wait)
	return nil
}

// choose returns the rule to follow out of a state. If there is none, it has set the stay's
// stopwatches, and returns the time until the first is up.
func (st *states) choose(t agents.Tick, state int, s *stay) (next *rule, wait time.Duration, err error) {
	wait = agents.Forever
	timed, blocked := s.Conditions, false
	for _, e := range st.exits[state] {
		r, condition := e.rule, e.test
		watch := &s.Time
		if condition != nil {
			watch = new(stopwatch)
			if r.delay > 0 {
				watch, timed = &timed[0].Held, timed[1:]
			}
			if !condition.Valid(st.Inputs) {
				continue
			}
			if interval := condition.Interval(); interval > 0 {
				wait = min(wait, t.Time().Truncate(interval).Add(interval).Sub(t.Time()))
			}
			if watch.Running, err = condition.Holds(st.env, t, st.Inputs); err != nil {
				return nil, 0, fmt.Errorf("in the rule %.100q: %w", r.text, err)
			}
			if !watch.Running {
				watch.Time = 0
				continue
			}
		}
		switch {
		case watch.Time < r.delay:
			wait = min(wait, r.delay-watch.Time)
		case blocked || slices.Contains(st.entered, r.to):
			blocked = true // it wins, and is followed at the next step
		default:
			return r, 0, nil
		}
	}
	return nil, wait, nil
}

func (st *states) write() {
	st.State.Set(st.Stay.State)
	for i, flags, current := 0, st.Flags, st.current; i < len(flags); i++ {
		flags[i].SetBool(i == current)
	}
}
