package fields

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/agenttest"
)

func decoder(t testing.TB, spec string) *Decoder {
	t.Helper()
	list, err := Parse(spec)
	if err != nil {
		t.Fatal(err)
	}
	return NewDecoder(list)
}

func TestParse(t *testing.T) {
	for spec, want := range map[string]string{
		"id:int temp,\n ns:on:bool": "[{id int} {temp float} {ns:on bool}] <nil>",
		"a:double b:string":         `[{a float} {b string}] the type "double" of the field "a" is not one of float, int, bool, string, floats`,
		"a a:int":                   `[{a float}] the field "a" is listed twice`,
		":int":                      `[] ":int" has no name before the colon`,
		" ":                         `[] it lists no field; write them like "id:int temp:float"`,
	} {
		if got := fmt.Sprint(Parse(spec)); got != want {
			t.Errorf("Parse(%q) = %s, want %s", spec, got, want)
		}
	}
}

func TestDecode(t *testing.T) {
	for _, c := range []struct {
		spec, data, want string
		partial          bool
	}{
		{spec: "id:int t on:bool s:string v:floats", data: ` {"v":[1, "NaN"],"id":9007199254740993,"t":"-Inf","on":true,"s":"a\n"} `, want: "9007199254740993|-Inf|true|a\n|1 NaN|"},
		{spec: "pos.x a.b cells.1", data: `{"x":0,"pos":{"y":"}","x":1},"a.b":2,"cells":[[0],3]}`, want: "1|2|3|"},
		{spec: "a:int b:int", data: `{"a":5.0,"b":1e3}`, want: "5|1000|"},
		{spec: "a b c", data: `{"a":null,"c":1}`, partial: true, want: "1|"},
		{spec: "a b", data: `{"a":1}`, want: `the field "b" is missing`},
		{spec: "a b", data: `{"a":1,"b":null}`, want: `the field "b" is null`},
		{spec: "a b:int", data: `{"a":1,"b":1.5}`, partial: true, want: `the field "b" is 1.5, which is not a whole number of at most 64 bits`},
		{spec: "a:int", data: `{"a":9223372036854775808}`, want: `the field "a" is 9223372036854775808, which is not a whole number of at most 64 bits`},
		{spec: "a", data: `{"a":"hot"}`, want: `the field "a" is "hot", which is not a number within the range of a float`},
		{spec: "a", data: `{"a":1`, want: "not valid JSON: unexpected end of JSON input"},
		{spec: "a", data: `[1]`, want: "not a JSON object"},
	} {
		d := decoder(t, c.spec)
		d.Partial = c.partial
		got := ""
		if err := d.Decode([]byte(c.data)); err != nil {
			got = err.Error()
		}
		for i := range d.fields {
			if v, ok := d.Value(i); ok {
				got += v.String() + "|"
			}
		}
		if got != c.want {
			t.Errorf("%s from %s: got %q, want %q", c.spec, c.data, got, c.want)
		}
	}
}

// echo encodes its inputs, and decodes the result into its attributes.
type echo struct {
	Inputs []agents.Input     `input:"*"`
	Fields []agents.Output    `output:"*"`
	JSON   agents.Out[string] `output:"json"`
	env    agents.Env
}

var echoed = []Field{{"a.b", agents.Float}, {"s", agents.String}, {"absent", agents.Int}}

func (e *echo) Declare(s *agents.Shape) error {
	for _, f := range echoed {
		s.AddAttribute(f.Name, f.Type)
	}
	return nil
}

func (e *echo) Start(env agents.Env) error { e.env = env; return nil }

func (e *echo) Step(agents.Tick) error {
	text := NewEncoder(e.env.Shape().Inputs).Append(nil, e.Inputs, (*agents.Input).Valid)
	e.JSON.Set(string(text))
	d := NewDecoder(echoed)
	d.Partial = true
	err := d.Decode(text)
	d.Write(e.Fields)
	return err
}

func TestRoundTrip(t *testing.T) {
	a := agenttest.Start(t, agents.Define[echo]("echo", ""),
		agenttest.Input("absent", agents.Int), agenttest.Input("a.b", agents.Float), agenttest.Input("s", agents.String))
	a.Set("a.b", math.Inf(1))
	a.Set("s", `"é"`)
	a.Step(0)
	if got, want := a.Get("json").Text, `{"a.b":"+Inf","s":"\"é\""}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if !math.IsInf(a.Get("a.b").Float, 1) || a.Get("s").Text != `"é"` || a.Written("absent") {
		t.Errorf("read back %v, %v and %v", a.Get("a.b"), a.Get("s"), a.Get("absent"))
	}
}

var sample = []byte(`{"id":17,"t":1766661234567.25,"temp":21.5,"site":"north","pos":{"v":[1,2]}}`)

func BenchmarkDecode(b *testing.B) {
	d := decoder(b, "id:int t temp site:string pos.v:floats")
	b.ReportAllocs()
	for b.Loop() {
		if err := d.Decode(sample); err != nil {
			b.Fatal(err)
		}
	}
}

// flatten lists the values of valid JSON by dotted path, with encoding/json alone.
func flatten(data []byte, prefix string, into map[string]json.RawMessage) {
	tokens := json.NewDecoder(bytes.NewReader(data))
	open, _ := tokens.Token()
	if _, nested := open.(json.Delim); !nested || strings.Count(prefix, ".") > 3 {
		return
	}
	for i := 0; tokens.More(); i++ {
		key := strconv.Itoa(i)
		if open == json.Delim('{') {
			token, _ := tokens.Token()
			key = token.(string)
		}
		var value json.RawMessage
		_ = tokens.Decode(&value)
		into[prefix+key] = value
		flatten(value, prefix+key+".", into)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(sample)
	f.Add([]byte(`{"\u0069d":-0, "site" : "\ud800\"" ,"pos.v":[],"temp":"NaN","pos":[{}],"id":2e0}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		d := decoder(t, "id:int temp site:string pos.v:floats pos.v.0 on:bool")
		d.Partial = true
		if d.Decode(data) != nil {
			return
		}
		want := map[string]json.RawMessage{}
		flatten(data, "", want)
		for i, field := range d.fields {
			got, ok := d.Value(i)
			raw := want[field.Name]
			if present := raw != nil && string(raw) != "null"; ok != present {
				t.Fatalf("%s: found is %t, but its text is %s", field.Name, ok, raw)
			}
			if !ok {
				continue
			}
			var ours, theirs any
			if json.Unmarshal(got.AppendJSON(nil), &ours) != nil || json.Unmarshal(raw, &theirs) != nil {
				t.Fatalf("%s: read %v from %s", field.Name, got, raw)
			}
			if ours != 0.0 && fmt.Sprint(ours) != fmt.Sprint(theirs) || ours == 0.0 && theirs != 0.0 {
				t.Fatalf("%s: got %v, want %v", field.Name, ours, theirs)
			}
		}
	})
}
