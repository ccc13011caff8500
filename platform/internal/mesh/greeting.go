package mesh

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers/feature"
)

// A kind is the first byte inside TLS, and says what a connection carries.
type kind byte

const (
	kindProbe kind = iota + 1 // nothing but the greetings
	kindGossip
	kindRaft
	kindStreams
	kindFarewell // the caller is about to end
)

const (
	protocolVersion = 2
	maxGreeting     = 4096
)

// A greeting is what each end says before a connection is put to use, the caller first.
// On the wire it is the kind, two bytes of length, and JSON.
type greeting struct {
	run
	Version int           `json:"version"`
	Uptime  time.Duration `json:"uptime"`
	Company bool          `json:"company"`         // the sender sees other live nodes
	Level   feature.Level `json:"level,omitempty"` // the cluster's, as far as the sender knows

	// Only in the answer:
	Refusal  string `json:"refusal,omitempty"`
	Namesake string `json:"namesake,omitempty"` // the address of another live run with the caller's name
	Evicted  bool   `json:"evicted,omitempty"`  // the answering node has the caller's name, and keeps it
}

func (g greeting) write(w io.Writer, k kind) error {
	text, err := json.Marshal(g)
	if err == nil {
		_, err = w.Write(append(binary.BigEndian.AppendUint16([]byte{byte(k)}, uint16(len(text))), text...))
	}
	return err
}

func readGreeting(r io.Reader) (k kind, g greeting, err error) {
	var head [3]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return 0, g, err
	}
	size := binary.BigEndian.Uint16(head[1:])
	if size > maxGreeting {
		return 0, g, errors.New("the greeting is too long")
	}
	text := make([]byte, size)
	if _, err := io.ReadFull(r, text); err != nil {
		return 0, g, err
	}
	err = json.Unmarshal(text, &g)
	return kind(head[0]), g, err
}

// outranks decides which of two live nodes with one name is the incumbent.
func (g greeting) outranks(other greeting) bool {
	if g.Company != other.Company {
		return g.Company
	}
	return g.Uptime > other.Uptime
}

func (m *Mesh) greeting() greeting {
	return greeting{run: m.self, Version: protocolVersion, Uptime: time.Since(m.opened), Company: m.roster.company(), Level: m.level()}
}

// answer judges a caller. It also reports whether this node must give up its name to it.
func (m *Mesh) answer(k kind, caller greeting) (answer greeting, yield bool) {
	answer = m.greeting()
	holder, alive := m.roster.lookUp(caller.Name)
	switch mismatch := m.compare(caller); {
	case caller.Version != protocolVersion:
		answer.Refusal = explain(fmt.Sprintf("it speaks version %d of the cluster protocol, not %d", protocolVersion, caller.Version), mismatch)
	case mismatch != nil:
		answer.Refusal = mismatch.Error()
	case k != kindProbe && k != kindFarewell && m.inbox[k] == nil:
		answer.Refusal = fmt.Sprintf("it knows no connection of kind %d", k)
	case !alive || holder.Run == caller.Run:
	case holder.Run == m.self.Run:
		yield = caller.outranks(answer)
		answer.Refusal, answer.Evicted = "it has the same name", !yield
	default:
		answer.Namesake = holder.Addr
		if holder.ID != caller.ID && k != kindProbe {
			answer.Refusal = fmt.Sprintf("it knows another node named %q, at %s", holder.Name, holder.Addr)
		}
	}
	return answer, yield
}

func (m *Mesh) loseName(to run) {
	m.fail(fmt.Errorf("node %q: %w, at %s; stop that one or choose another name", to.Name, errNameTaken, to.Addr))
}
