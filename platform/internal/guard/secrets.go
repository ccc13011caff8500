package guard

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/host"
	"github.com/tsdlplatform/tsdl-platform/internal/secret"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// Secrets decides where a caller may have secrets sent.
type Secrets struct {
	Classes tsdl.Catalogue
	// Earlier are versions of the model. A secret may go on being used as in any of them.
	Earlier []*spec.Model
	// Given reports whether the caller has just written a parameter's value, and so knows it.
	Given func(agent string, p agents.Param) bool
	// Approved reports whether an admin has applied the pairing that has a digest.
	Approved func(digest string) bool
	// Allowed reports whether the nodes let anyone send a variable to an address.
	Allowed func(variable, address string) bool
}

// Check refuses a model that would use a secret in a new way. Unless only is empty, it looks at that one agent. It notes
// in each agent's Sends what only the nodes' flags allow.
func (g Secrets) Check(m *spec.Model, only string) error {
	// This has the earlier uses, and tells whether one needed no flag.
	earlier := sync.OnceValue(func() map[string]bool {
		digests := map[string]bool{}
		for _, version := range g.Earlier {
			for before := range uses(version, only, g.Classes) {
				digest := before.digest()
				digests[digest] = digests[digest] || !before.needsFlag()
			}
		}
		return digests
	})
	ClearSends(m, only)
	for u := range uses(m, only, g.Classes) {
		if u.param.Env == "" && g.Given(wholeName(u.agent), u.param) {
			continue
		}
		digest := u.digest()
		switch free, known := earlier()[digest]; {
		case free:
		case u.param.Env == "":
			return refuse(u.agent.Place, wholeName(u.agent), "the secret in parameter %q is kept only while %s; give the secret itself with this change, or ask an admin",
				u.param.Name, u.terms())
		case g.Approved(digest):
		case known || g.allowed(u):
			for _, address := range u.addresses() {
				u.agent.Sends = append(u.agent.Sends, u.param.Env+"="+address)
			}
		default:
			return refuse(u.agent.Place, wholeName(u.agent), "parameter %q may not use the variable %s in this way; an admin must apply that first%s", u.param.Name, u.param.Env, u.advice())
		}
	}
	return nil
}

// ClearSends lets a model's agents run on nodes without --allow-env-to. Only is as in [Secrets.Check].
func ClearSends(m *spec.Model, only string) {
	for i := range m.Agents {
		if a := &m.Agents[i]; a.Sends != nil && (only == "" || wholeName(a) == only) {
			a.Sends = nil
		}
	}
}

// Estrange makes each secret that a caller has written out differ from all others, so that no answer tells whether it was
// guessed rightly. It reports whether there was any. The model must then not be deployed.
func Estrange(m *spec.Model, written func(agent, param string) bool) (found bool) {
	for i := range m.Agents {
		a := &m.Agents[i]
		for j, p := range a.Params {
			if secret.Holds(p) && written(wholeName(a), p.Name) {
				a.Params, found = slices.Clone(a.Params), true
				a.Params[j].Secret = p.Value + "\n\x00" // no check marks a part that is not there
			}
		}
	}
	return found
}

// Backlog refuses any change of parameters to a sender that may have put a secret into its messages. Those that wait
// would follow it to another destination, even if the secret had left its parameters before. Former returns the
// parameters that its state was made with, and is called only for a sender.
func Backlog(a *spec.Agent, classes tsdl.Catalogue, former func() ([]agents.Param, error)) error {
	class := classes.Class(a.Class)
	if a.Role == spec.Packer || class == nil || !slices.ContainsFunc(class.Params, func(p spec.Param) bool { return p.Address }) {
		return nil
	}
	params, err := former()
	differs := func(p agents.Param) bool { return a.Param(p.Name) != p }
	if err != nil || len(params) == len(a.Params) && !slices.ContainsFunc(params, differs) {
		return err
	}
	for _, p := range params {
		if (p.Env != "" || secret.Holds(p)) && !(use{param: p, class: class}).narrow() {
			return refuse(a.Place, wholeName(a), "messages that wait may hold the secret of its parameter %q, so only an admin can change it; you can replace it by an agent of another name", p.Name)
		}
	}
	return nil
}

// Answers reports whether an agent may answer a message in an ontology, which it must not if it might tell a secret.
func Answers(a *spec.Agent, ontology string, classes tsdl.Catalogue) bool {
	for u := range uses(&spec.Model{Agents: []spec.Agent{*a}}, "", classes) {
		if !u.narrow() || ontology != host.RefusedOntology || slices.Contains(u.class.Ontologies, ontology) {
			return false
		}
	}
	return true
}

// allowed holds only for a parameter that its class keeps secret, and sends nowhere but to its address.
func (g Secrets) allowed(u use) bool {
	addresses := u.addresses()
	return len(addresses) > 0 && !slices.ContainsFunc(addresses, func(address string) bool { return !g.Allowed(u.param.Env, address) })
}

// Pairings returns a digest for each way in which a model uses an environment variable with no need of a flag, sorted. Only is as in [Secrets.Check].
func Pairings(m *spec.Model, only string, classes tsdl.Catalogue) (digests []string) {
	for u := range uses(m, only, classes) {
		if u.param.Env != "" && !u.needsFlag() {
			digests = append(digests, u.digest())
		}
	}
	slices.Sort(digests)
	return slices.Compact(digests)
}

// Kept refuses a kept secret that has come into another parameter or agent than it was in, or would be shown there. It
// comes before the model is checked, since a class might tell of the secret in an error.
func Kept(kept []tsdl.Kept, earlier []*spec.Model, classes tsdl.Catalogue) error {
	var indexes []map[string]int
	for _, version := range earlier {
		indexes = append(indexes, version.Index())
	}
	for _, k := range kept {
		found, hidden := false, secret.Holds(k.Param) || use{class: classes.Class(k.Class)}.declared(k.Param.Name).Secret
		for v, version := range earlier {
			if i, ok := indexes[v][k.Agent]; ok && version.Agents[i].Class == k.Class {
				was := version.Agents[i].Param(k.Param.Name)
				found = found || was.Value == k.Param.Value && (hidden || !secret.Holds(was))
			}
		}
		if !found || k.Rewritten {
			return refuse(k.Place, k.Agent, "parameter %q has a hidden value that it did not have before; write the secret itself, or ask an admin", k.Param.Name)
		}
	}
	return nil
}

// A use is a parameter with a secret, written or from the environment.
type use struct {
	model *spec.Model
	agent *spec.Agent
	param agents.Param
	// class is nil if no node in reach has it.
	class *spec.Class
}

func uses(m *spec.Model, only string, classes tsdl.Catalogue) iter.Seq[use] {
	return func(yield func(use) bool) {
		for i := range m.Agents {
			a := &m.Agents[i]
			if only != "" && wholeName(a) != only {
				continue
			}
			for _, p := range a.Params {
				if p.Env == "" && !secret.Holds(p) {
					continue
				}
				class := classes.Class(a.Class)
				if class != nil && class.Custom != a.Custom {
					class = nil
				}
				if !yield(use{m, a, p, class}) {
					return
				}
			}
		}
	}
}

// needsFlag reports whether the use has only --allow-env-to to go by.
func (u use) needsFlag() bool {
	return slices.ContainsFunc(u.agent.Sends, func(pairing string) bool { return strings.HasPrefix(pairing, u.param.Env+"=") })
}

// declared returns the zero declaration for a parameter or a class that is unknown.
func (u use) declared(param string) spec.Param {
	if u.class != nil && u.class.Param(param) != nil {
		return *u.class.Param(param)
	}
	return spec.Param{}
}

// narrow reports whether the class says which of its parameters decide where the secret goes. Otherwise any of them
// might, and so might any input.
func (u use) narrow() bool {
	own := u.declared(u.param.Name)
	return (own.Secret || own.Destination) && slices.ContainsFunc(u.class.Params, func(p spec.Param) bool { return p.Destination })
}

// deciding returns the parameters that decide where the secret goes, itself included, and whether the inputs do too.
func (u use) deciding() (params []agents.Param, inputs bool) {
	narrow := u.narrow()
	for _, p := range u.agent.Params {
		if !narrow || p.Name == u.param.Name || u.declared(p.Name).Destination {
			params = append(params, p)
			inputs = inputs || u.declared(p.Name).Destination && strings.Contains(strings.ReplaceAll(p.Value, "${token}", ""), "${")
		}
	}
	slices.SortFunc(params, func(a, b agents.Param) int { return strings.Compare(a.Name, b.Name) })
	return params, inputs || !narrow
}

// digest is the same for two uses if the same secret goes the same way. A written one also belongs to its agent.
func (u use) digest() string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %t %q\n", u.agent.Class, u.agent.Custom, u.param.Name)
	if u.param.Env == "" {
		fmt.Fprintf(hash, "%q\n", wholeName(u.agent))
	}
	params, inputs := u.deciding()
	for _, p := range params {
		fmt.Fprintf(hash, "%q %q %q %q\n", p.Name, p.Value, p.Env, p.Secret)
	}
	for j := 0; inputs && j < len(u.agent.Inputs); j++ {
		fmt.Fprintf(hash, "%q %q\n", sourceOf(u.model, u.agent.Inputs[j]), u.agent.Shape.Inputs[j].Label)
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// hostHeader matches the header that picks another server behind the same address.
var hostHeader = regexp.MustCompile(`(?im)^\s*(?:[\w-]*-)?host\s*:`)

// addresses returns none if a node's flag cannot allow the use.
func (u use) addresses() (addresses []string) {
	if !u.declared(u.param.Name).Secret || hostHeader.MatchString(u.agent.Param("headers").Value) {
		return nil
	}
	for _, p := range u.class.Params {
		if p.Address {
			addresses = append(addresses, u.agent.Param(p.Name).Value)
		}
	}
	return addresses
}

func (u use) terms() string {
	if !u.narrow() {
		return "the agent's class, parameters and inputs stay as they are"
	}
	var names []string
	for _, p := range u.class.Params {
		if p.Destination {
			names = append(names, p.Name)
		}
	}
	if _, inputs := u.deciding(); inputs {
		names = append(names, "the inputs")
	}
	return "these stay as they are: " + strings.Join(names, ", ")
}

func (u use) advice() string {
	if len(u.addresses()) == 0 {
		return ""
	}
	return fmt.Sprintf(", or all nodes that have the variable must allow the address, with --allow-env-to %s=ADDRESS", u.param.Env)
}
