package signal

import (
	"testing"

	"github.com/tsdlplatform/tsdl-platform/agents/agenttest"
)

func TestConstantInfersItsType(t *testing.T) {
	for text, want := range map[string]string{
		"5": "float 5", "-1.5e3": "float -1500", "NaN": "float NaN", "9007199254740992": "float 9007199254740992",
		"9007199254740993": "int 9007199254740993", "TRUE": "bool true", "t": "string t", "pump 1": "string pump 1", "": "string ",
	} {
		a := agenttest.Start(t, constantClass, param("value", text))
		a.Next()
		if v := a.Get("value"); v.Type.String()+" "+v.String() != want {
			t.Errorf("%q: got %s %s, want %s", text, v.Type, v, want)
		}
	}
	for _, text := range []string{"1,5", "1.2.3", "1 000", "1e", "1e999", "−3"} {
		refuses(t, constantClass, "is not a number; write it like", param("value", text))
	}
	refuses(t, constantClass, "not a whole number", param("value", "1.5"), param("type", "int"))
}

func TestConstantWritesAtTheStartAndOnAChange(t *testing.T) {
	a := agenttest.Start(t, constantClass, param("value", "1, 5"), param("type", "floats"))
	if !a.Next() || a.Next() {
		t.Error("want exactly one step")
	}
	expect(t, a.Get("value").Floats, 1, 5)
	a.Update(param("value", "2"))
	a.Next()
	expect(t, a.Get("value").Floats, 2)
}
