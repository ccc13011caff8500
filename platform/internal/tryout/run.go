package tryout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/stub"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// run passes over values and signals that do not fit the model, with a note, since the draft may have changed under them.
func run(ctx context.Context, trial *stub.Trial, setup *TrySetup) (*TryResult, error) {
	length, err := lengthOf(trial, setup.For)
	if err != nil {
		return nil, err
	}
	if len(setup.Signals) > maxSignals {
		return nil, fmt.Errorf("a try can plot only %d signals", maxSignals)
	}
	result := &TryResult{Start: trial.Start(), Agents: listAgents(trial), Curves: []TryCurve{}}
	note := func(subject string, err error) {
		if text := fmt.Sprintf("%s: %v", subject, err); err != nil && len(result.Notes) < maxListed && !slices.Contains(result.Notes, text) {
			result.Notes = append(result.Notes, text)
		}
	}
	for _, value := range setup.Give {
		note(value.Agent, give(trial, value))
	}
	signals := setup.Signals
	if len(signals) == 0 {
		signals = chooseSignals(result.Agents)
	}
	var curves []*curve
	for _, signal := range signals {
		c, err := addCurve(trial, signal, setup.Give)
		if note(signal.Agent+"."+signal.Attribute, err); err == nil {
			curves = append(curves, c)
		}
	}

	trial.Crowded = true
	limit := length
	if length > 0 {
		limit = min(length, agents.Forever-1) + 1 // the last instant is run too
	}
	_, err = trial.Run(ctx, limit)
	if err != nil {
		result.Stopped, length = cmp.Or(context.Cause(ctx), err).Error(), 0
	}
	for _, c := range curves {
		points, reached := c.finish()
		result.Curves, length = append(result.Curves, points), max(length, reached)
	}
	result.Seconds = length.Seconds()
	return result, nil
}

// lengthOf returns zero for a run that ends with its files.
func lengthOf(trial *stub.Trial, text string) (time.Duration, error) {
	if text != "" {
		length, err := agents.ParseDuration(text)
		if err != nil || length <= 0 {
			return 0, fmt.Errorf("a try runs for a time such as 90s or 2h, and not for %q", text)
		}
		return length, nil
	}
	for i, a := range trial.Model.Agents {
		if a.Shape.Traits.Has(agents.Finite) && !trial.Stubbed(i) {
			return trial.Model.Duration, nil
		}
	}
	return cmp.Or(trial.Model.Duration, time.Minute), nil
}

func listAgents(trial *stub.Trial) []TryAgent {
	list := []TryAgent{}
	for i, a := range trial.Model.Agents {
		if a.Of != "" || len(a.Shape.Attributes) == 0 || len(list) == maxListed {
			continue
		}
		listed := TryAgent{Name: a.Name, Class: a.Class, Stubbed: trial.Stubbed(i)}
		for _, attribute := range a.Shape.Attributes {
			listed.Attributes = append(listed.Attributes, TryAttribute{attribute.Name, attribute.Type.String()})
		}
		list = append(list, listed)
	}
	return list
}

// chooseSignals takes the first attribute of the first agents, and of those that only hold a value last.
func chooseSignals(list []TryAgent) []TrySignal {
	var lively, still []TrySignal
	for _, a := range list {
		signal := TrySignal{Agent: a.Name, Attribute: a.Attributes[0].Name}
		if slices.Contains([]string{"constant", "setpoint", spec.ButtonClass}, a.Class) {
			still = append(still, signal)
		} else {
			lively = append(lively, signal)
		}
	}
	return slices.Concat(lively, still)[:min(len(list), defaultSignals)]
}

func give(trial *stub.Trial, v TryValue) error {
	i, err := trial.Find(v.Agent)
	if err != nil {
		return err
	}
	a, write := &trial.Model.Agents[i], stub.Write{Stale: v.Stale}
	if write.At, err = agents.ParseDuration(cmp.Or(v.At, "0")); err != nil {
		return err
	}
	if a.Class == spec.ButtonClass {
		return trial.Press(i, write.At)
	}
	if write.Attribute, err = tsdl.FindAttribute(a, v.Attribute); err != nil {
		return err
	}
	if !v.Stale {
		if write.Value, err = agents.ParseValue(a.Shape.Attributes[write.Attribute].Type, v.Value); err != nil {
			return err
		}
	}
	return trial.Give(i, "", []stub.Write{write})
}

func addCurve(trial *stub.Trial, signal TrySignal, given []TryValue) (*curve, error) {
	i, err := trial.Find(signal.Agent)
	if err != nil {
		return nil, err
	}
	attributes := trial.Model.Agents[i].Shape.Attributes
	j, err := tsdl.FindAttribute(&trial.Model.Agents[i], signal.Attribute)
	if err != nil {
		return nil, err
	}
	probe, err := trial.Probe(i, signal.Key)
	if errors.Is(err, stub.ErrKeyed) {
		key := attributes[len(attributes)-1].Name
		first := slices.IndexFunc(given, func(v TryValue) bool { return v.Attribute == key && v.Value != "" })
		if first < 0 {
			return nil, fmt.Errorf("it has values for each key, so name one, or give a source a value for %q", key)
		}
		signal.Key = given[first].Value
		probe, err = trial.Probe(i, signal.Key)
	}
	if err != nil {
		return nil, err
	}
	c := &curve{signal: signal, kind: attributes[j].Type}
	probe.Use(j)
	probe.Observe = func(t agents.Tick, sampled bool) time.Duration {
		if in := &probe.Values[j]; in.Has() {
			c.observe(t.Elapsed, in.Value(), in.Stale(), sampled)
		}
		return agents.Forever
	}
	return c, nil
}
