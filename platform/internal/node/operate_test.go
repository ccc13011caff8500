package node_test

import (
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/randommodel"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/trend"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

func force(agent string, at, until float64, value string) spec.Operation {
	return spec.Operation{Agent: agent, Verb: spec.Force, At: seconds(at), Until: seconds(until), Attribute: "value", Value: value}
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

const (
	// ticker counts the seconds, from 1, by reading its own attribute.
	ticker = `<agent name="n" class="{P}expr" period="1s"><input name="n" as="before"/><parameter name="value">before + 1</parameter></agent>`
	// fridges has the keys a and b, which each write their reading.
	fridges = `<agent name="src" class="csv.read"><parameter name="path">in.csv</parameter><parameter name="time">time</parameter></agent>
		<agent name="t" class="{P}expr" key="id" {SHARDS}><input name="src" as="id"/><input name="src" attribute="x" as="x"/><parameter name="value">x</parameter></agent>`
	fridgeRows = "time,id,x\n2026-01-01T00:00:00Z,a,1\n2026-01-01T00:00:01Z,b,2\n2026-01-01T00:00:03Z,a,3\n2026-01-01T00:00:05Z,b,4\n"
)

// TestOperationsInVirtualTime holds each scenario to the same rows, however its agents are split into lanes.
// The agent "seen" is logged, each row with its second.
func TestOperationsInVirtualTime(t *testing.T) {
	t.Parallel()
	classes := newClasses(t)
	seen := func(options, inputs, formula string) string {
		return `<agent name="seen" class="expr" ` + options + `>` + inputs +
			`<parameter name="value">string(t) + ":" + ` + formula + `</parameter></agent>`
	}
	marked := func(agent string) string {
		return seen("", `<input name="`+agent+`" attribute="value" as="x"/>`, `string(x) + (stale(x) ? "?" : "")`)
	}
	onlyB := force("t", 2, 4, "9")
	onlyB.Key, onlyB.Keyed = "b", true
	byKey := seen(`key="id"`, `<input name="t" attribute="value" as="x"/><input name="t" attribute="id" as="id"/><input name="t" attribute="id" as="k"/>`, `k + string(x)`)
	// aging reads each key's value when it comes, and that of b again at 3.5 s.
	aging := func(agent, attribute string) string {
		return `<agent name="poke" class="csv.read"><parameter name="path">poke.csv</parameter><parameter name="time">time</parameter></agent>` +
			seen(`key="id"`, `<input name="`+agent+`" attribute="`+attribute+`" as="x" max-age="1s" fallback="0"/><input name="`+agent+`" attribute="id" as="id"/>
				<input name="poke" attribute="id" as="again"/><input name="poke" attribute="y" as="y" initial="0"/>`, `id + string(x)`)
	}
	for name, c := range map[string]struct {
		agents     string
		operations []spec.Operation
		want       string
	}{
		"the agent counts on behind a force": {
			ticker + marked("n"), []spec.Operation{force("n", 1.5, 3.5, "0")},
			"0:1 1:2 1.5:0 2:0 3:0 3.5:4 4:5 5:6",
		},
		"a force at a tick is one sample, and a later one replaces it": {
			ticker + marked("n"), []spec.Operation{force("n", 0, 0, "7"), force("n", 2, 4, "8")},
			"0:7 1:7 2:8 3:8 4:5 5:6",
		},
		"stale": {
			ticker + marked("n"), []spec.Operation{{Agent: "n", Verb: spec.Force, At: seconds(2), Until: seconds(4), Attribute: "value", Stale: true, KeepsValue: true}},
			"0:1 1:2 2:3? 3:4? 4:5 5:6",
		},
		"a triggered agent takes no step for a force": {
			ticker + `<agent name="s" class="{P}sum"><input name="n" as="x"/></agent>` + marked("s"), []spec.Operation{force("s", 1.5, 2.5, "0")},
			"0:1 1:3 1.5:0 2:0 2.5:6 3:10 4:15 5:21",
		},
		"an agent that fails": {
			ticker + `<agent name="f" class="{P}flaky" on-failure="stop"><input name="n" as="x"/><parameter name="every">3</parameter></agent>` + marked("f"),
			[]spec.Operation{force("f", 3.5, 4.5, "0")},
			"0:1 1:3 3.5:0 4.5:3?",
		},
		"the forced value of a silent agent does not age": {
			`<agent name="c" class="{P}constant"><parameter name="value">1</parameter></agent>` +
				seen(`period="1s"`, `<input name="c" as="x" max-age="500ms" fallback="0"/>`, "string(x)"),
			[]spec.Operation{force("c", 0.5, 3.2, "7")}, "0:1 1:7 2:7 3:7 4:0 5:0",
		},
		"nor does that of a silent key": {fridges + aging("t", "value"), []spec.Operation{onlyB}, "0:a1 1:b2 2:b9 3:a3 3.5:b9 4:b2 5:b4"},
		"but it does once its source is released": {
			fridges + aging("src", "x"), []spec.Operation{{Agent: "src", Verb: spec.Force, At: seconds(0.5), Until: seconds(2), Attribute: "x", Value: "9"}},
			"0:a1 1:b9 3:a3 3.5:b0 5:b4",
		},
		"all keys": {fridges + byKey, []spec.Operation{force("t", 2, 4, "9")}, "0:a1 1:b2 2:a9 2:b9 3:a9 4:a3 4:b2 5:b4"},
		"one key":  {fridges + byKey, []spec.Operation{onlyB}, "0:a1 1:b2 2:b9 3:a3 4:b2 5:b4"},
		"two quick presses are two, and each pause is whole": {
			`<agent name="b" class="{P}button"/>` + marked("b"),
			[]spec.Operation{{Agent: "b", Verb: spec.Press, At: seconds(0.5)}, {Agent: "b", Verb: spec.Press, At: seconds(0.5)}, {Agent: "b", Verb: spec.Press, At: seconds(4)}},
			"0:false 0.5:true 1.5:false 2.5:true 3.5:false 4.5:true",
		},
		"an idle key keeps its alarm until that is acknowledged": {
			fridges + `<agent name="on" class="expr" key="id"><input name="t" attribute="value" as="x"/><input name="t" attribute="id" as="id"/><parameter name="value">x == 2</parameter></agent>
			<agent name="a" class="{P}alarm" key="id" idle="1s" {SHARDS}><input name="on" attribute="value" as="x"/><input name="on" attribute="id" as="id"/></agent>` +
				seen(`key="id"`, `<input name="a" attribute="state" as="x"/><input name="a" attribute="id" as="id"/>`, "id + x"),
			[]spec.Operation{{Agent: "a", Verb: spec.Acknowledge, At: seconds(3.5), Seen: seconds(1), Key: "b", Keyed: true}},
			"0:anormal 1:bunacknowledged 3:anormal 3.5:backnowledged 5:bnormal",
		},
		"an alarm is acknowledged and shelved": {
			`<agent name="on" class="constant"><parameter name="value">true</parameter></agent>
			<agent name="a" class="{P}alarm"><input name="on"/><parameter name="for">1s</parameter></agent>` + seen("", `<input name="a" attribute="state" as="x"/>`, "x"),
			[]spec.Operation{
				{Agent: "a", Verb: spec.Acknowledge, At: seconds(1.5), Seen: seconds(0.5)}, {Agent: "a", Verb: spec.Acknowledge, At: seconds(2), Seen: seconds(1)},
				{Agent: "a", Verb: spec.Shelve, At: seconds(3), Until: seconds(4)},
			},
			"0:normal 1:unacknowledged 1.5:unacknowledged 2:acknowledged 3:shelved 4:unacknowledged",
		},
	} {
		t.Run(name, func(t *testing.T) {
			apart := func(agent string) int { return int(crc32.ChecksumIEEE([]byte(agent)) >> 1) }
			for _, way := range []struct {
				prefix, shards string
				isolate        func(string) int
			}{{}, {shards: `shards="2"`, isolate: apart}, {prefix: inPlugin}} {
				text := strings.NewReplacer("{P}", way.prefix, "{SHARDS}", way.shards).Replace(c.agents)
				if got := runOperations(t, node.Config{Classes: classes, Isolate: way.isolate}, text, c.operations); got != c.want {
					t.Errorf("with %q and %q:\n got %s\nwant %s", way.prefix, way.shards, got, c.want)
				}
			}
		})
	}
}

// runOperated runs a model to its end, with the operations that are chosen for it.
func runOperated(t *testing.T, config node.Config, path string, choose func(*spec.Model) []spec.Operation) {
	config.Name, config.Log = "here", logger(t)
	r := &rig{T: t, Node: must(node.Open(config))(t)}
	defer r.close()
	m := must(tsdl.Check(tsdl.Parse(path, tsdl.Options{}), config.Classes))(t)
	must(r.Request(t.Context(), managers.Request{Action: managers.Deploy, Model: m.Name, Checked: m, Operations: choose(m)}))(t)
	r.until("the run ends", func() bool { return r.Status(t.Context()).Models[0].Ended })
}

func runOperations(t *testing.T, config node.Config, agents string, operations []spec.Operation) string {
	dir := t.TempDir()
	model := fmt.Sprintf(`<model name="m" clock="virtual" duration="5500ms">%s
		<agent name="log" class="csv.write"><input name="seen" attribute="value"/><parameter name="path">out.csv</parameter></agent></model>`, agents)
	for name, text := range map[string]string{"m.xml": model, "in.csv": fridgeRows, "poke.csv": "time,id,y\n2026-01-01T00:00:03.5Z,b,0\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	runOperated(t, config, filepath.Join(dir, "m.xml"), func(*spec.Model) []spec.Operation { return operations })
	var rows []string
	for _, row := range strings.Fields(string(must(os.ReadFile(filepath.Join(dir, "out.csv")))(t)))[1:] {
		rows = append(rows, row[strings.LastIndex(row, ",")+1:])
	}
	return strings.Join(rows, " ")
}

// randomForces fall on ticks and between them, and overlap.
func randomForces(m *spec.Model, seed uint64) (forces []spec.Operation) {
	random := rand.New(rand.NewPCG(seed, 5))
	for at := time.Duration(0); at < time.Second; at += time.Duration(random.IntN(12)) * 5 * time.Millisecond {
		if a := &m.Agents[random.IntN(len(m.Agents))]; len(a.Shape.Attributes) > 0 {
			forces = append(forces, spec.Operation{
				Agent: a.Name, Verb: spec.Force, At: at, Until: at + time.Duration(1+random.IntN(40))*5*time.Millisecond,
				Attribute: a.Shape.Attributes[random.IntN(len(a.Shape.Attributes))].Name, Value: fmt.Sprint(random.IntN(2)),
				Stale: random.IntN(4) == 0, KeepsValue: random.IntN(6) == 0,
			})
		}
	}
	return forces
}

func TestForcedRandomModelsGiveTheSameBytesHoweverTheyRun(t *testing.T) {
	t.Parallel()
	classes := newClasses(t)
	for seed := range seeds(15) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 2))
			run := func(lanes int) string {
				dir := t.TempDir()
				path := must(randommodel.Write(dir, seed, randommodel.Options{Failing: "flaky"}))(t)
				config := node.Config{Classes: classes, Isolate: func(string) int { return random.IntN(lanes) }}
				runOperated(t, config, path, func(m *spec.Model) []spec.Operation { return randomForces(m, seed) })
				return outputs(t, dir)
			}
			want := run(1)
			sameText(t, "in two lanes", run(2), want)
			sameText(t, "in a lane for each agent", run(1000), want)
		})
	}
}

func TestAForceLastsThroughUpdatesWhileItFits(t *testing.T) {
	t.Parallel()
	model := func(options, value string) string {
		return `<model name="m"><agent name="x" class="constant" ` + options + `><parameter name="value">` + value + `</parameter></agent>
			<agent name="y" class="plugin.sum"><input name="x"/></agent></model>`
	}
	r := start(t, node.Config{}, model("", "1"))
	must(r.Force(t.Context(), node.Target{Model: "m", Agent: "x"}, node.Forcing{Values: map[string]*string{"value": new("0.5")}}, 0))(t)
	r.until("the reader has the forced value", func() bool { return r.values("y")["last"] == 0.5 })
	r.apply(model(`period="5"`, "1000000"))
	r.steps("y", 3)
	if got := r.values("y"); got["last"] != 0.5 || got["value"] > 1000000 {
		t.Errorf("the agent's own value has got past the force: %v", got)
	}
	if notes := r.apply(model("", "true")).Notes; len(notes) != 1 || !strings.Contains(notes[0], "no longer fits") {
		t.Errorf("the notes are %q", notes)
	}
	r.until("the reader has the agent's own value", func() bool { return r.values("y")["last"] == 1 })
}

func TestAForceThatEndsWhileTheNodeIsOffLeavesTheGapWhole(t *testing.T) {
	t.Parallel()
	const setpoint = `class="setpoint"><parameter name="value">1</parameter></agent>`
	for name, c := range map[string]struct{ x, forced, formula string }{
		"a setpoint": {`<agent name="x" ` + setpoint, "5", "x"},
		"a button":   {`<agent name="x" class="button"/>`, "true", "x ? 5.0 : 1.0"},
		"a triggered agent": {
			`<agent name="far" ` + setpoint + `<agent name="x" class="expr"><input name="far"/><parameter name="value">far</parameter></agent>`, "5", "x",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			text := model(c.x, `<agent name="y" class="expr"><input name="x"/><parameter name="value">`+c.formula+`</parameter></agent>`)
			config := node.Config{DataDir: t.TempDir(), Isolate: func(agent string) int { return map[string]int{"far": 1}[agent] }}
			r := start(t, config, text)
			r.until("the reader has a value", func() bool { return r.values("y")["value"] == 1 })
			must(r.Force(t.Context(), node.Target{Model: "m", Agent: "x"}, node.Forcing{Values: map[string]*string{"value": &c.forced}}, time.Hour))(t)
			r.until("the reader has the forced value", func() bool { return r.values("y")["value"] == 5 })
			r.close()

			back := time.Now().Add(8 * time.Hour)
			config.Date = dated(back)
			r = start(t, config, text)
			r.until("the reader has the agent's own value", func() bool { return r.values("y")["value"] == 1 })
			for _, agent := range []string{"x", "y"} {
				gaps := must(r.Trend(t.Context(), trend.Question{Model: "m", Agent: agent, Since: "4h"}))(t).Gaps
				if len(gaps) == 0 || gaps[0].To.Before(back.Add(-time.Minute)) {
					t.Errorf("%s was off until %v, but has the gaps %v", agent, back, gaps)
				}
			}
		})
	}
}

func TestAButtonRefusesAPressWhileTooManyWait(t *testing.T) {
	t.Parallel()
	r := start(t, node.Config{}, `<model name="m"><agent name="b" class="button"><parameter name="pulse">1h</parameter></agent></model>`)
	button := node.Target{Model: "m", Agent: "b"}
	for range 101 { // the first has its pulse at once
		must(r.Press(t.Context(), button))(t)
	}
	if _, err := r.Press(t.Context(), button); err == nil || !strings.Contains(err.Error(), "100 presses are still waiting") {
		t.Errorf("one more press gives %v", err)
	}
}

func TestAListOfAlarmsKeepsTheMostUrgent(t *testing.T) {
	var list node.AlarmList
	for _, a := range []node.Alarm{{Priority: 1, State: spec.Shelved}, {Priority: 3, State: spec.Acknowledged}, {Priority: 3, State: spec.Unacknowledged}} {
		list.Add(node.AlarmList{Alarms: slices.Repeat([]node.Alarm{a}, 3000)})
	}
	if first, last := list.Alarms[0], list.Alarms[len(list.Alarms)-1]; first.State != spec.Unacknowledged || last.State != spec.Acknowledged || list.Omitted != 4000 {
		t.Errorf("it goes from %v to %v, and omits %d", first, last, list.Omitted)
	}
}
