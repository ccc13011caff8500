package tsdl_test

import (
	"errors"
	"math"
	"reflect"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

const someNodes = `<nodes>
  <node name="a" cpu="4e9" memory="2e9" net-in="0" net-out=" 1E7 " classes="sine expr"><label name="zone"> north </label></node>
  <node name="b" cpu="1"/>
</nodes>`

func readNodes(text string) ([]tsdl.Node, error) {
	return tsdl.ReadNodes("n.xml", inMemory(map[string]string{"n.xml": text}))
}

func TestReadNodes(t *testing.T) {
	inf := math.Inf(1)
	want := []tsdl.Node{
		{Name: "a", CPU: 4e9, Memory: 2e9, NetOut: 1e7, Classes: []string{"sine", "expr"}, Labels: map[string]string{"zone": "north"}},
		{Name: "b", CPU: 1, Memory: inf, NetIn: inf, NetOut: inf, Labels: map[string]string{}},
	}
	utf16 := "\xff\xfe"
	for _, r := range someNodes {
		utf16 += string(r) + "\x00"
	}
	for _, text := range []string{someNodes, "\ufeff" + someNodes, utf16} {
		if got, err := readNodes(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}
}

func TestMistakesInNodes(t *testing.T) {
	for text, want := range map[string]string{
		`<model/>`:                                           `n.xml:1:1: the root element must be <nodes>, not <model>`,
		`<nodes/>`:                                           `n.xml:1:1: <nodes> must hold 1 to 10000 <node> elements`,
		`<nodes><nod/></nodes>`:                              `n.xml:1:8: unknown element <nod> in <nodes>; did you mean "node"?`,
		`<nodes><node name="a"/></nodes>`:                    `n.xml:1:8: <node> needs the attribute "cpu"`,
		`<nodes><node name="a" cpu="0"/></nodes>`:            `n.xml:1:8: cpu of <node>: it must be above zero`,
		`<nodes><node name="a" cpu="4G"/></nodes>`:           `n.xml:1:8: cpu of <node>: "4G" is not a number from 0 to 1e+30`,
		`<nodes><node name="a" cpu="1" net_in="1"/></nodes>`: `did you mean "net-in"?`,
		`<nodes><node name="a" cpu="1"/><node name="a" cpu="1"/></nodes>`:                 `n.xml:1:32: node "a" is already defined on line 1`,
		`<nodes><node name="a" cpu="1"><label name="z"/><label name="z"/></node></nodes>`: `n.xml:1:48: label "z" is given twice`,
	} {
		_, err := readNodes(text)
		wantError(t, err, want)
	}
}

func TestEstimates(t *testing.T) {
	m := mustLoad(t, `<model><agent name="a" class="constant" cpu="4e6" memory="1000" bytes="0"/></model>`)
	if a := m.Agents[0]; a.CPU != 4e6 || a.Memory != 1000 || a.Bytes != 0 || a.ZeroCPU || !a.ZeroBytes {
		t.Errorf("got %+v", a)
	}
	for _, value := range []string{"-1", "NaN", "Inf", "1e999", "1,5", ""} {
		_, err := tsdl.Check(parse(`<model><agent name="a" class="constant" cpu="`+value+`"/></model>`), catalogue(t))
		wantError(t, err, `cpu of <agent>: "`+value+`" is not a number`)
	}
}

func FuzzReadNodes(f *testing.F) {
	f.Add(someNodes)
	f.Fuzz(func(t *testing.T, text string) {
		nodes, err := readNodes(text)
		if _, placed := errors.AsType[tsdl.Diagnostics](err); placed == (len(nodes) > 0) {
			t.Fatalf("got %v, %v", nodes, err)
		}
		for _, n := range nodes {
			if sound := n.Name != "" && n.CPU > 0 && !math.IsInf(n.CPU, 0) && min(n.Memory, n.NetIn, n.NetOut) >= 0; !sound {
				t.Errorf("got %+v", n)
			}
		}
	})
}
