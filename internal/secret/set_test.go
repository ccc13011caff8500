package secret

import (
	"testing"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

func TestConcealLeavesNoPartOfASecret(t *testing.T) {
	url := Mark(agents.Param{Name: "url", Value: "https://chat.example/botsesame-77/send"}, "sesame-77")
	for _, c := range []struct {
		params     []agents.Param
		text, want string
	}{
		{[]agents.Param{url}, "chat.example knows no sesame-77", "chat.example knows no (hidden)"},
		{[]agents.Param{url, {Name: "token", Value: "no ses"}}, "it knows no sesame-77.", "it knows (hidden)."},
		{[]agents.Param{{Name: "url", Value: "tcp://me:sesame@h"}}, "dial me:sesame@h", "dial me:(hidden)@h"},
		{[]agents.Param{{Name: "a", Env: "A", Value: "open"}, {Name: "b", Env: "B", Value: `open"up`}}, `"open\"up" or open`, `"$B" or $A`},
		{[]agents.Param{{Name: "password", Value: "1"}}, `at line 1, "1" is wrong`, "at line 1, (hidden) is wrong"},
		{[]agents.Param{{Name: "topic", Value: "plant/level"}}, "plant/level", "plant/level"},
	} {
		if got := Conceal(c.text, c.params); got != c.want {
			t.Errorf("%q becomes %q, want %q", c.text, got, c.want)
		}
	}
}
