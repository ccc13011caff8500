package tsdl_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

const plant = `<model name="plant" author="Line 2" duration="1m" seed="-7">
  <constant name="P">20</constant>
  <agent name="new" class="read"><parameter name="path">a.csv</parameter><parameter name="year">2021</parameter></agent>
  <agent name="old" class="read">
    <parameter name="path">b.csv</parameter><parameter name="year">2019</parameter>
    <parameter name="columns">a"b spare</parameter>
  </agent>
  <agent name="wave" class="sine" period="1s" on-failure="stop" timeout="2s" max-lag="5"><parameter name="token" env="TOKEN"/></agent>
  <agent name="sum" class="expr" period="{P}">
    <input name="old" attribute='a"b' as="x" max-age="3s" fallback="0"/>
    <input name="sum" as="last" initial="1" wait="0"/>
    <parameter name="value">=x</parameter>
  </agent>
  <agent name="out" class="write"><input name="sum"/><parameter name="path">out.csv</parameter></agent>
</model>`

// checkInvariants checks what the engine relies on.
func checkInvariants(t *testing.T, m *spec.Model) {
	t.Helper()
	stepped := map[int]bool{}
	for _, i := range m.Order {
		a := m.Agents[i]
		if len(a.Inputs) != len(a.Shape.Inputs) {
			t.Fatalf("%s has %d inputs and %d bindings", a.Name, len(a.Inputs), len(a.Shape.Inputs))
		}
		for j, in := range a.Inputs {
			attribute, binding := m.Agents[in.Agent].Shape.Attributes[in.Attribute], a.Shape.Inputs[j]
			if !attribute.Read || attribute.Type == agents.Unknown || !attribute.Type.Feeds(binding.Type) {
				t.Errorf("%s reads %+v as %+v", a.Name, attribute, binding)
			}
			if !binding.Delayed && !stepped[in.Agent] {
				t.Errorf("%s steps before its input %s", a.Name, binding.Label)
			}
		}
		stepped[i] = true
	}
	if len(stepped) != len(m.Agents) || len(m.Order) != len(m.Agents) {
		t.Fatalf("the order of %d agents is %v", len(m.Agents), m.Order)
	}
	rest := m.Order
	for _, group := range m.Groups() {
		if !slices.Equal(group, slices.Sorted(slices.Values(rest[:len(group)]))) {
			t.Errorf("the group %v is not next in %v", group, rest)
		}
		rest = rest[len(group):]
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func TestSettingsAndDefaults(t *testing.T) {
	m := mustLoad(t, plant)
	old, wave, sum, out := m.Agents[1], m.Agents[2], m.Agents[3], m.Agents[4]
	equal(t, "names", m.Name+", "+m.Author, "plant, Line 2")
	equal(t, "seed", m.Seed, -7)
	equal(t, "origin", m.Origin.Year(), 2019)
	equal(t, "duration, checkpoint", [2]time.Duration{m.Duration, m.Checkpoint}, [2]time.Duration{time.Minute, time.Second})
	equal(t, "place", sum.Place.String(), "model.xml:9:3")
	equal(t, "policies", [2]spec.Policy{wave.OnFailure, sum.OnFailure}, [2]spec.Policy{spec.Stop, spec.Restart})
	equal(t, "timeouts", [2]time.Duration{wave.Timeout, sum.Timeout}, [2]time.Duration{2 * time.Second, 10 * time.Second})
	equal(t, "lags", [2]int64{wave.MaxLag.Milliseconds(), sum.MaxLag.Milliseconds()}, [2]int64{5, 100})
	equal(t, "waits", [3]int64{sum.Inputs[0].Wait.Milliseconds(), sum.Inputs[1].Wait.Milliseconds(), out.Inputs[0].Wait.Milliseconds()}, [3]int64{10, 0, 50})
	equal(t, "max-age", sum.Inputs[0].MaxAge, 3*time.Second)
	equal(t, "read", [2]bool{old.Shape.Attributes[0].Read, old.Shape.Attributes[1].Read}, [2]bool{true, true})
}

func TestOptions(t *testing.T) {
	opts := inMemory(map[string]string{"my plant #1.xml": `<model><agent name="a" class="constant"/></model>`})
	opts.Virtual, opts.Files = true, &agents.Files{Dir: "data", Confined: true}
	m, err := tsdl.Check(tsdl.Parse("my plant #1.xml", opts), catalogue(t))
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "name", m.Name, "my_plant__1")
	equal(t, "virtual", m.Virtual && m.Agents[0].Shape.Virtual, true)
	equal(t, "policy", m.Agents[0].OnFailure, spec.Escalate)
	equal(t, "files", m.Agents[0].Shape.Files, *opts.Files)
}

func writeFile(t *testing.T, path, text string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestPathsStartAtTheirFile(t *testing.T) {
	dir := t.TempDir()
	main := writeFile(t, filepath.Join(dir, "m.xml"), `<model><include>sub/part.xml</include><plugin path="sub/p"/></model>`)
	part := writeFile(t, filepath.Join(dir, "sub", "part.xml"), `<model><plugin path="p"/><agent name="a" class="constant"/></model>`)
	src := tsdl.Parse(main, tsdl.Options{})
	equal(t, "files", slices.Equal(src.Files(), []string{main, part}), true)
	want := []tsdl.Plugin{{Path: filepath.Join(dir, "sub", "p"), Named: "sub/p", Place: spec.Place{File: part, Line: 1, Column: 8}}}
	if got := src.Plugins(); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	m, err := tsdl.Check(src, catalogue(t))
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "folder", m.Agents[0].Shape.Files.Dir, filepath.Dir(part))
}

func TestFailedPluginExcusesUnknownClasses(t *testing.T) {
	src := parse(`<model><plugin path="p"/><agent name="a" class="theirs"/></model>`)
	src.Fail(src.Plugins()[0].Place, errors.New("it does not build:\nmain.go:1: oops"))
	_, err := tsdl.Check(src, catalogue(t))
	got, _ := errors.AsType[tsdl.Diagnostics](err)
	equal(t, "diagnostics", got.Error(), "model.xml:1:8: it does not build:\nmodel.xml:1:8: main.go:1: oops")
}

func TestOnlyAKeylessClassIgnoresItsKey(t *testing.T) {
	for class, keyed := range map[string]bool{"record": false, "post": true} {
		m, err := tsdl.Check(tsdl.Parse("m.xml", inMemory(map[string]string{"m.xml": `<model>
		  <agent name="a" class="sine" period="1"/>
		  <agent name="out" class="` + class + `" key="id"><input name="a" as="id"/><parameter name="path">x</parameter></agent>
		</model>`})), catalogue(t))
		if err != nil {
			t.Fatal(err)
		}
		equal(t, class+" has instances", m.Agents[1].Keyed != nil, keyed)
	}
}

func TestAmend(t *testing.T) {
	m, classes := mustLoad(t, plant), catalogue(t)
	for _, c := range []struct{ agent, name, value, want string }{
		{"wav", "amplitude", "1", `no agent "wav"; did you mean "wave"?`},
		{"wave", "amplitud", "1", `no parameter "amplitud"; did you mean "amplitude"?`},
		{"wave", "amplitude", "big", `agent "wave": parameter "amplitude": "big" is not a number`},
		{"wave", "token", "x", "comes from the environment"},
		{"sum", "value", "=y", "unknown name y"},
		{"sum", "value", "flip", "from value (float) to value (bool)"},
		{"sum", "more", "1", "its attributes would change"},
		{"new", "year", "0", "the way it is scheduled would change"},
		{"new", "path", "out.csv", `which agent "out" writes`},
		{"out", "path", "other.csv", "the file that it writes would change"},
	} {
		_, err := tsdl.Amend(m, c.agent, []agents.Param{{Name: c.name, Value: c.value}}, classes)
		wantError(t, err, c.want)
	}
	amended, err := tsdl.Amend(m, "sum", []agents.Param{{Name: "value", Value: "=last"}}, classes)
	if err != nil {
		t.Fatal(err)
	}
	if want := mustLoad(t, strings.Replace(plant, "=x<", "2<", 1)); !reflect.DeepEqual(amended.Agents[3].Shape, want.Agents[3].Shape) {
		t.Errorf("got %+v, want %+v", amended.Agents[3].Shape, want.Agents[3].Shape)
	}
	equal(t, "the copy", amended.Agents[3].Params[0].Value, "=last")
	equal(t, "the original is unchanged", reflect.DeepEqual(m, mustLoad(t, plant)), true)
}

func TestGraph(t *testing.T) {
	var dot strings.Builder
	if err := tsdl.Graph(mustLoad(t, plant), &dot); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		`"sum" [label="sum\nexpr, every 20ms"];`, `"old" -> "sum" [label="a\"b"];`, `"sum" -> "sum" [label="value", style=dashed];`,
	} {
		if !strings.Contains(dot.String(), want) {
			t.Errorf("%s is not in:\n%s", want, &dot)
		}
	}
}

func TestSchema(t *testing.T) {
	if _, err := exec.LookPath("xmllint"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("needs xmllint")
	}
	var text strings.Builder
	if err := tsdl.Schema(&text, catalogue(t)); err != nil {
		t.Fatal(err)
	}
	equal(t, "has the classes' docs", strings.Contains(text.String(), "A wave, if a &lt; b &amp; c."), true)
	dir := t.TempDir()
	schema := writeFile(t, filepath.Join(dir, "tsdl.xsd"), text.String())
	for model, valid := range map[string]bool{
		plant: true,
		`<model clock="{C}" seed="{S}"><agent name="é{i}" class="my.own" count="{N}" period="{P}ms"><input name="*" delay="{D}"/></agent></model>`: true,
		`<model period="event"><include>a.xml</include><include><file name="b.xml"/></include><plugin path="p"/></model>`:                          true,
		`<model><component name="c"><argument name="A">1</argument><port name="p"/><agent name="a" class="sine"/><use component="d" name="u"/></component>
		  <use component="c" name="u{i}" count="2" period="1s" where="big"><argument name="A">2</argument><input name="x" as="p"/></use></model>`: true,
		`<model><use name="u"/></model>`:   false,
		`<model><port name="p"/></model>`:  false,
		`<model perod="1"/>`:               false,
		`<model period="soon"/>`:           false,
		`<model clock="fast"/>`:            false,
		`<model><agent name="a"/></model>`: false,
		`<model><input name="a"/></model>`: false,
	} {
		out, err := exec.Command("xmllint", "--noout", "--nonet", "--schema", schema, writeFile(t, filepath.Join(dir, "m.xml"), model)).CombinedOutput()
		if (err == nil) != valid {
			t.Errorf("%s: want valid = %v, got %v: %s", model, valid, err, out)
		}
	}
}
