package agents

import (
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// A Performative is the communicative act of a FIPA ACL message.
type Performative string

// The performatives of the fipa-request, fipa-query and contract net protocols.
const (
	Request        Performative = "request"
	QueryRef       Performative = "query-ref"
	Agree          Performative = "agree"
	Refuse         Performative = "refuse"
	Inform         Performative = "inform"
	Failure        Performative = "failure"
	NotUnderstood  Performative = "not-understood"
	CFP            Performative = "cfp"
	Propose        Performative = "propose"
	AcceptProposal Performative = "accept-proposal"
	RejectProposal Performative = "reject-proposal"
)

// A Message is a FIPA ACL message.
type Message struct {
	Performative   Performative `json:"performative"`
	Sender         string       `json:"sender,omitempty"`
	Receivers      []string     `json:"receivers,omitempty"`
	Ontology       string       `json:"ontology"`
	Protocol       string       `json:"protocol,omitempty"`
	ConversationID string       `json:"conversation_id,omitempty"`
	ReplyWith      string       `json:"reply_with,omitempty"`
	InReplyTo      string       `json:"in_reply_to,omitempty"`
	ReplyBy        time.Time    `json:"reply_by,omitzero"`
	Content        string       `json:"content,omitempty"`
}

// Reply returns an answer to m in the same conversation.
func (m Message) Reply(performative Performative, content string) Message {
	reply := Message{
		Performative: performative, Ontology: m.Ontology, Protocol: m.Protocol,
		ConversationID: m.ConversationID, InReplyTo: m.ReplyWith, Content: content,
	}
	if m.Sender != "" {
		reply.Receivers = []string{m.Sender}
	}
	if len(m.Receivers) > 0 {
		reply.Sender = m.Receivers[0]
	}
	return reply
}

// String returns the message in FIPA's string representation, on one line. Since FIPA has no escape
// for them, unprintable characters are replaced by Go's, such as \n.
func (m Message) String() string {
	var b strings.Builder
	b.WriteString("(" + word(string(m.Performative)))
	slot := func(name, value, text string) {
		if value != "" {
			b.WriteString(" :" + name + " " + text)
		}
	}
	identifier := func(name string) string { return "(agent-identifier :name " + word(name) + ")" }
	slot("sender", m.Sender, identifier(m.Sender))
	var receivers string
	for _, name := range m.Receivers {
		receivers += " " + identifier(name)
	}
	slot("receiver", receivers, "(set"+receivers+")")
	slot("content", m.Content, quote(m.Content))
	slot("ontology", m.Ontology, word(m.Ontology))
	slot("protocol", m.Protocol, word(m.Protocol))
	slot("conversation-id", m.ConversationID, word(m.ConversationID))
	slot("reply-with", m.ReplyWith, word(m.ReplyWith))
	slot("in-reply-to", m.InReplyTo, word(m.InReplyTo))
	if !m.ReplyBy.IsZero() {
		b.WriteString(" :reply-by " + strings.Replace(m.ReplyBy.UTC().Format("20060102T150405.000Z"), ".", "", 1))
	}
	return b.String() + ")"
}

// word quotes text that FIPA's grammar would not read as one word.
func word(text string) string {
	text = printable(text)
	if text == "" || strings.ContainsAny(text, ` ()"`) || strings.ContainsRune("#+-@:0123456789", rune(text[0])) {
		return quote(text)
	}
	return text
}

// quote writes a FIPA string. A literal's only escape is \", so text in which a backslash would
// meet a quote takes the form that starts with its length.
func quote(text string) string {
	if text = printable(text); strings.Contains(text+`"`, `\"`) {
		return "#" + strconv.Itoa(len(text)) + `"` + text
	}
	return `"` + strings.ReplaceAll(text, `"`, `\"`) + `"`
}

func printable(text string) string {
	var b strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if char := text[:size]; strconv.IsGraphic(r) && utf8.ValidString(char) {
			b.WriteString(char)
		} else {
			b.WriteString(strings.Trim(strconv.Quote(char), `"`))
		}
		text = text[size:]
	}
	return b.String()
}
