package tsdl_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

const tunable = `<model name="m"><constant name="A">2</constant>
  <agent name="wave" class="sine" period="1s"><parameter name="amplitude">{A}</parameter></agent>
  <agent name="id" class="stats"><input name="wave"/></agent>
  <agent name="smooth" class="ewma"><input name="wave"/></agent>
  <agent name="each" class="ewma" key="id" shards="2"><input name="id" attribute="count" as="id"/><input name="wave" as="x"/></agent>
  <agent name="work" class="ewma" mode="task"><input name="wave"/><parameter name="alpha">0.5</parameter></agent>
  <agent name="sum" class="expr"><input name="wave" as="x"/><parameter name="value">2</parameter></agent>
</model>`

// A tuned is a model with its settings.
type tuned struct {
	model    *spec.Model
	settings []spec.Setting
}

func (m tuned) set(t *testing.T, agent, name, value string) (next tuned) {
	t.Helper()
	var err error
	next.model, next.settings, err = tsdl.Set(m.model, m.settings, agent, []agents.Param{{Name: name, Value: value}}, catalogue(t))
	if err != nil {
		t.Fatal(err)
	}
	return next
}

func TestASettingIsKeptAndUnsetWithoutATrace(t *testing.T) {
	for _, c := range []struct{ target, agent, name string }{
		{"wave", "wave", "amplitude"}, {"smooth", "smooth", "alpha"}, {"each#1", "each", "alpha"}, {"work#in", "work", "alpha"},
	} {
		file := mustLoad(t, tunable)
		set := tuned{model: file}.set(t, c.target, c.name, "0.7").set(t, c.target, c.name, " 0.9 ")
		if len(set.settings) != 1 || set.settings[0].Agent != c.agent || set.settings[0].Param.Value != "0.9" {
			t.Fatalf("%s has the settings %+v", c.target, set.settings)
		}
		kept, settings, err := tsdl.KeepSettings(mustLoad(t, tunable), set.settings, catalogue(t))
		if err != nil || !reflect.DeepEqual(tuned{kept, settings}, set) {
			t.Errorf("%s is not the same after the same file again: %v", c.target, err)
		}
		equal(t, "the settings are inferred from the text", reflect.DeepEqual(parse(tunable).Settings(set.model), set.settings), true)
		restored, settings, err := tsdl.Unset(set.model, set.settings, c.target, nil, catalogue(t))
		if err != nil || len(settings) > 0 {
			t.Fatalf("unset of %s leaves %+v, %v", c.target, settings, err)
		}
		for i := range file.Agents {
			got, want := restored.Agents[i], file.Agents[i]
			if len(got.Params)+len(want.Params) == 0 {
				got.Params = want.Params
			}
			if !reflect.DeepEqual(got, want) {
				t.Errorf("after unset of %s, got %+v, want %+v", c.target, got, want)
			}
		}
	}
}

func TestASettingLeavesAParameterOut(t *testing.T) {
	classes, file := catalogue(t), mustLoad(t, tunable)
	m, settings, err := tsdl.Set(file, nil, "wave", nil, classes, "amplitude", "token")
	if err != nil || len(settings) != 1 || settings[0].Name() != "amplitude" || len(m.Agents[0].Params) > 0 {
		t.Fatalf("there are the settings %+v, %v", settings, err)
	}
	kept, still, err := tsdl.KeepSettings(mustLoad(t, tunable), settings, classes)
	if err != nil || !reflect.DeepEqual(tuned{kept, still}, tuned{m, settings}) {
		t.Errorf("it is not the same after the same file again: %v", err)
	}
	equal(t, "the settings after the file's value is set", len(tuned{m, settings}.set(t, "wave", "amplitude", "2").settings), 0)
	restored, settings, err := tsdl.Unset(m, settings, "wave", []string{"amplitude"}, classes)
	if err != nil || len(settings) > 0 || restored.Agents[0].Param("amplitude").Value != "2" {
		t.Errorf("unset leaves %+v, %v", settings, err)
	}
	for _, name := range []string{"value", "*", ""} {
		if _, _, err := tsdl.Set(file, nil, "sum", nil, classes, name); err == nil {
			t.Errorf("%q was left out", name)
		}
	}
}

func TestASettingEndsOnlyWithItsOwnParameter(t *testing.T) {
	set := tuned{model: mustLoad(t, tunable)}.set(t, "wave", "amplitude", "7").set(t, "smooth", "alpha", "0.9")
	const smooth = `"smooth" class="ewma"><input name="wave"/>`
	for _, c := range []struct{ what, old, new, kept string }{
		{"the period", `"1s"`, `"2s"`, "wave smooth"},
		{"another parameter", "{A}</parameter>", `{A}</parameter><parameter name="token">t</parameter>`, "wave smooth"},
		{"the way to write the same value", "{A}", "2", "wave smooth"},
		{"the constant", `"A">2`, `"A">3`, "smooth"},
		{"the parameter removed", `<parameter name="amplitude">{A}</parameter>`, "", "smooth"},
		{"the parameter from the environment", `"amplitude">{A}`, `"amplitude" env="A">`, "smooth"},
		{"the parameter added", smooth, smooth + `<parameter name="alpha">0.2</parameter>`, "wave"},
		{"the class", `"sine"`, `"constant"`, "smooth"},
		{"the name", `"smooth"`, `"other"`, "wave"},
	} {
		_, settings, err := tsdl.KeepSettings(mustLoad(t, strings.Replace(tunable, c.old, c.new, 1)), set.settings, catalogue(t))
		var kept []string
		for _, s := range settings {
			kept = append(kept, s.Agent)
		}
		if got := strings.Join(kept, " "); err != nil || got != c.kept {
			t.Errorf("a change of %s keeps %q, %v; want %q", c.what, got, err, c.kept)
		}
	}
	equal(t, "settings after the file's value was set", len(set.set(t, "wave", "amplitude", "2").settings), 1)
}

func TestSettingsThatCannotBeKeptOrEnded(t *testing.T) {
	set := tuned{model: mustLoad(t, tunable)}.set(t, "sum", "value", "=x")
	file := mustLoad(t, strings.Replace(tunable, `as="x"/><parameter`, `as="y"/><parameter`, 1))
	_, _, err := tsdl.KeepSettings(file, set.settings, catalogue(t))
	if misfit, ok := errors.AsType[*tsdl.SettingsError](err); !ok || misfit.Agent != "sum" || !reflect.DeepEqual(misfit.Params, []string{"value"}) {
		t.Errorf("a formula without its input gives %#v", err)
	}
	_, _, err = tsdl.Unset(set.model, set.settings, "sum", []string{"valeu"}, catalogue(t))
	wantError(t, err, `no parameter "valeu"; did you mean "value"?`)
	_, settings, err := tsdl.Unset(set.model, set.settings, "smooth", []string{"alpha"}, catalogue(t))
	equal(t, "a parameter that is not set can be unset", err == nil && len(settings) == 1, true)
}

// The last release's mqtt.publish with a period, for one, had no trait ChecksLease.
func TestASettingFitsAModelThatAnEarlierVersionOfTheClassHasChecked(t *testing.T) {
	for _, trait := range []agents.Traits{agents.ChecksLease, agents.Blocking} {
		m := mustLoad(t, tunable)
		earlier := *m.Agents[0].Shape
		earlier.Traits ^= trait
		m.Agents[0].Shape = &earlier
		set := tuned{model: m}.set(t, "wave", "amplitude", "7")
		equal(t, "the traits after a set", set.model.Agents[0].Shape.Traits, earlier.Traits)
		unset, _, err := tsdl.Unset(set.model, set.settings, "wave", nil, catalogue(t))
		if err != nil {
			t.Fatal(err)
		}
		equal(t, "the traits after an unset", unset.Agents[0].Shape.Traits, earlier.Traits)
	}
}
