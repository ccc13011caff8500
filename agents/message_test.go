package agents_test

import (
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// The tokens of FIPA's string representation.
var (
	fipaLiteral = regexp.MustCompile(`^"((?:\\"|[^"])*)"`)
	fipaLength  = regexp.MustCompile(`^#([0-9]+)"`)
	fipaWord    = regexp.MustCompile(`^(?:[()]|[^\x00-\x20()#0-9@-][^\x00-\x20()]*)`)
)

// tokens splits a message that has no date, and decodes its strings.
func tokens(t *testing.T, text string) (list []string) {
	for ; text != ""; text = strings.TrimLeft(text, " ") {
		if m := fipaLiteral.FindStringSubmatch(text); m != nil {
			list, text = append(list, strings.ReplaceAll(m[1], `\"`, `"`)), text[len(m[0]):]
		} else if m := fipaLength.FindStringSubmatch(text); m != nil {
			n, _ := strconv.Atoi(m[1])
			list, text = append(list, text[len(m[0]):][:n]), text[len(m[0])+n:]
		} else if word := fipaWord.FindString(text); word != "" {
			list, text = append(list, word), text[len(word):]
		} else {
			t.Fatalf("no token starts %q", text)
		}
	}
	return list
}

func FuzzMessageFollowsFIPA(f *testing.F) {
	for _, text := range []string{"a", "température", "two words", "(", `say "hi"`, `C:\dir\`, `{"a":"\""}`, `a\b`, "7up", "#3", ":sender", "a\nb\x1b", "\xff\""} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if text == "" {
			t.Skip()
		}
		line := agents.Message{Performative: agents.Inform, Sender: text, Content: text, Ontology: text}.String()
		unprintable := func(r rune) bool { return !strconv.IsGraphic(r) }
		got := tokens(t, line)
		if strings.ContainsFunc(line, unprintable) || len(got) != 13 {
			t.Fatalf("%q has the tokens %q", line, got)
		}
		if strings.ContainsFunc(text, unprintable) || strings.ToValidUTF8(text, "") != text {
			text = got[6]
		}
		want := []string{"(", "inform", ":sender", "(", "agent-identifier", ":name", text, ")", ":content", text, ":ontology", text, ")"}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s reads as %q", line, got)
		}
	})
}

func TestAConversation(t *testing.T) {
	request := agents.Message{
		Performative: agents.Request, Sender: "a", Receivers: []string{"b", "c"}, Ontology: "management", Protocol: "fipa-request",
		ConversationID: "c1", ReplyWith: "r1", Content: "hold\n",
		ReplyBy: time.Date(2026, 3, 4, 6, 6, 7, 8e6, time.FixedZone("", 3600)),
	}
	for want, m := range map[string]agents.Message{
		`(request :sender (agent-identifier :name a) :receiver (set (agent-identifier :name b) (agent-identifier :name c)) :content "hold\n"` +
			` :ontology management :protocol fipa-request :conversation-id c1 :reply-with r1 :reply-by 20260304T050607008Z)`: request,
		`(agree :sender (agent-identifier :name b) :receiver (set (agent-identifier :name a))` +
			` :ontology management :protocol fipa-request :conversation-id c1 :in-reply-to r1)`: request.Reply(agents.Agree, ""),
		`(refuse)`: agents.Message{}.Reply(agents.Refuse, ""),
	} {
		if got := m.String(); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
