package modbus

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/agenttest"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/actuator"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/numeric"
)

var everySecond = agenttest.Period(time.Second)

func TestReadFormats(t *testing.T) {
	p := newPLC(t).plug()
	p.set(holding, 10, 0xfffd, 0xffff, 0xfffe, 0x41aa, 0x6666)
	p.set(input, 0, 0x6666, 0x41aa, 0, 3)
	p.set(coil, 1, 1)
	p.set(discrete, 5, 1)
	a := agenttest.Start(t, readClass, p.options(`
		f = holding 13 float32
		u16 = holding 010; i16 = holding 0xA int16
		i32 = holding 11 int32; u32 = holding 11 uint32
		swapped = input 0 float32 word-order=low-first
		tenths = input 3 scale=0.1; shifted = input 3 scale=2 offset=-40
		off = coil 0; on = coil 1; door = discrete 5`, everySecond)...)
	a.Step(0)
	for name, want := range map[string]string{
		"f": "float 21.3", "u16": "int 65533", "i16": "int -3", "i32": "int -2", "u32": "int 4294967294", "swapped": "float 21.3",
		"tenths": "float 0.3", "shifted": "float -34", "off": "bool false", "on": "bool true", "door": "bool true",
	} {
		if got := fmt.Sprint(a.Get(name).Type, a.Get(name)); got != want || a.Stale(name) {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
	want := []string{"read coil 0+2", "read discrete 5+1", "read holding 10+5", "read input 0+2", "read input 3+1"}
	if got := p.history(); !slices.Equal(got, want) {
		t.Errorf("the requests were %q, want %q", got, want)
	}
}

func TestReadSplitsLongRunsBetweenValues(t *testing.T) {
	p := newPLC(t).plug()
	var list strings.Builder
	for i := range 70 {
		fmt.Fprintf(&list, "r%d = input %d int32\n", i, 2*i)
	}
	p.set(input, 124, 5, 0)
	a := agenttest.Start(t, readClass, p.options(list.String(), everySecond, agenttest.Param("word-order", "low-first"))...)
	a.Step(0)
	if got := p.history(); !slices.Equal(got, []string{"read input 0+124", "read input 124+16"}) || a.Get("r62").Int != 5 {
		t.Errorf("the requests were %q, and r62 is %v", got, a.Get("r62"))
	}
}

func TestReadUnplugged(t *testing.T) {
	p := newPLC(t)
	a := agenttest.Start(t, readClass, p.options("x = input 0; y = coil 0", everySecond, agenttest.Param("timeout", "300"))...)
	expectStale := func(want int64, cause string) {
		t.Helper()
		a.Step(time.Second)
		if !a.Written("x") || !a.Stale("x") || !a.Stale("y") || a.Get("x").Int != want || !strings.Contains(a.Notes().Outage, cause) {
			t.Fatalf("x is %v, stale is %t, and the outage is %q", a.Get("x"), a.Stale("x"), a.Notes().Outage)
		}
	}
	expectRecovery := func(want uint16) {
		t.Helper()
		p.set(input, 0, want)
		eventually(t, "a good value", func() bool {
			a.Step(time.Second)
			return a.Get("x").Int == int64(want) && !a.Stale("x") && a.Notes().Outage == ""
		})
	}

	if a.Step(0); a.Written("x") || a.Notes().Outage == "" {
		t.Fatalf("before any answer, x is %v and the outage is %q", a.Get("x"), a.Notes().Outage)
	}
	p.plug()
	expectRecovery(1)

	p.unplug()
	expectStale(1, p.address)
	a.Update()
	expectStale(1, p.address)
	p.plug()
	expectRecovery(2)

	p.silence.Lock()
	expectStale(2, "timed out")
	p.silence.Unlock()
	expectRecovery(3)
}

func TestReadAfterIdleHangUp(t *testing.T) {
	p := newPLC(t).plug()
	a := agenttest.Start(t, readClass, p.options("x = input 0", everySecond)...)
	a.Step(0)
	p.unplug()
	p.plug().set(input, 0, 9)
	if a.Step(time.Second); a.Stale("x") || a.Get("x").Int != 9 {
		t.Errorf("x is %v, and the outage is %q", a.Get("x"), a.Notes().Outage)
	}
}

func TestRefusedRegisterSparesTheOthers(t *testing.T) {
	p := newPLC(t).plug()
	a := agenttest.Start(t, readClass, p.options("wrong = holding 40001; x = input 0", everySecond)...)
	a.Step(0)
	if outage := a.Notes().Outage; a.Written("wrong") || !a.Written("x") || a.Stale("x") || !strings.HasSuffix(outage, "wrong (holding 40001): illegal data address") {
		t.Errorf("x is %v, and the outage is %q", a.Get("x"), outage)
	}
}

func TestValuesThatMeanNothingAreStale(t *testing.T) {
	p := newPLC(t).plug()
	a := agenttest.Start(t, readClass, p.options("w = input 0 factor=sf; sf = input 5 int16; f = input 10 float32; n = input 12 uint64", everySecond)...)
	p.set(input, 0, 2305, 0, 0, 0, 0, 0xffff)
	p.set(input, 10, 0x3f80, 0, 0x20, 0, 0, 1)
	a.Step(0)
	if got := p.history(); !slices.Equal(got, []string{"read input 0+6", "read input 10+6"}) {
		t.Errorf("the requests were %q", got)
	}
	p.set(input, 5, 0x8000)
	p.set(input, 10, 0x7fc0, 0, 0xffff)
	a.Update()
	a.Step(time.Second)
	for name, want := range map[string]string{"w": "230.5", "f": "1", "n": "9007199254740993"} {
		if got := a.Get(name).String(); got != want || !a.Stale(name) {
			t.Errorf("%s is %s, want a stale %s", name, got, want)
		}
	}
	if outage := a.Notes().Outage; !strings.Contains(outage, "its factor sf is -32768") {
		t.Errorf("the outage is %q", outage)
	}
}

func expectProblem(t *testing.T, class agents.Class, want string, options ...agenttest.Option) {
	t.Helper()
	_, err := agenttest.Check(class, append([]agenttest.Option{agenttest.Param("address", "127.0.0.1")}, options...)...)
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestReadProblems(t *testing.T) {
	for registers, want := range map[string]string{
		";":                                   "lists no register",
		"x holding 1 scale=2":                 "write a name, an equals sign",
		"x = register 1":                      `in "x = register 1": the table "register" is not one of`,
		"x = holding 65536":                   "not a number from 0 to 65535",
		"x = holding 65535 int32":             "beyond the last address",
		"x = holding 1 float":                 `"float" is neither a type`,
		"x = holding 1 scale=0":               "must not be zero",
		"x = holding 1 offset=NaN":            "not a finite number",
		"x = coil 1 int16":                    "a single bit cannot have",
		"x = holding 1 text":                  "as in words=8",
		"x = holding 1 bit=16":                "from 0 to 15",
		"x = holding 1 bit=1 float32":         "only an integer has bits",
		"x = holding 1 bit=1 scale=2":         "only a number can have",
		"x = holding 1 factor=f":              "no register has that name",
		"x = holding 1 factor=x":              "must be an integer without",
		"x = input 1 factor=f; f = input 200": "within 125 addresses",
		"x = coil 1; x = coil 2":              "used twice",
		"x = holding 1 uint16 safe=0":         "only modbus.write",
	} {
		expectProblem(t, readClass, want, agenttest.RealTime(), agenttest.Param("registers", registers))
	}
	valid := agenttest.Param("registers", "x = coil 0")
	expectProblem(t, readClass, "only in real time", valid)
	expectProblem(t, readClass, "is not a serial port", valid, agenttest.RealTime(), agenttest.Param("address", "rtu://127.0.0.1"))
	expectProblem(t, readClass, "none answers", valid, agenttest.RealTime(), agenttest.Param("address", "rtu://COM3"), agenttest.Param("unit", "0"))
}

func FuzzRegisters(f *testing.F) {
	f.Add("a = holding 1 int32 word-order=low-first scale=0.5; b = coil 0x2 safe=true", -70000.0)
	f.Fuzz(func(t *testing.T, text string, value float64) {
		list, err := parseRegisters(text, "high-first")
		if err != nil || !numeric.Finite(value) {
			return
		}
		for _, r := range list {
			r.scale, r.offset, r.factor, r.factorName = 1, 0, nil, ""
			got, fits := roundTrip(r, value)
			if r.attributeType().Feeds(agents.Float) && r.attributeType() != agents.Bool && (got*value < 0 || fits && !(max(got-value, value-got) <= 0.5+max(value, -value)*1e-6)) {
				t.Fatalf("%v came back from %v as %v", value, r.format, got)
			}
		}
	})
}

// roundTrip writes a value to a register and reads it back.
func roundTrip(r *register, value float64) (float64, bool) {
	words, fits := r.encode(agents.Value{Type: agents.Float, Float: value})
	got, err := r.decode(words, r.address)
	return actuator.Number(got), fits && err == nil
}
