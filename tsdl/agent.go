package tsdl

import (
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/secret"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/tsdl/internal/xmlfile"
)

const defaultMaxLag = 100 * time.Millisecond

// An agentElement is what the XML attributes of an agent say.
type agentElement struct {
	spec.Agent
	spread
	period time.Duration
}

// An inputElement is what the XML attributes of an input say.
type inputElement struct {
	name string
	inputOptions
}

// A repetition is what count or each says, and how far the copying has come.
type repetition struct {
	// given says that the element has either.
	given bool
	count int64
	items []string
	index int
	// uses counts the replacements of {i} and {item}.
	uses int
	// sameParams says that the first copy's parameters will do for all.
	sameParams bool
}

// readRepetition reports whether the number of copies is known.
func (p *parser) readRepetition(e *xmlfile.Element, r *repetition) bool {
	_, counted := e.Attr("count")
	_, listed := e.Attr("each")
	if counted && listed && e.Tag == useSyntax.tag {
		p.errorf(e, "a use takes count or each, not both")
	} else if counted && listed {
		p.errorf(e, "an agent takes count or each, not both")
	}
	*r = repetition{count: 1, given: counted || listed}
	if !repeatAttributes.read(p, e, r) || counted && listed {
		p.agentsLost = true
		return false
	}
	if listed {
		r.count = int64(len(r.items))
	}
	return true
}

// readAgent adds an agent, or its copies.
func (p *parser) readAgent(e *xmlfile.Element) {
	start := draft{use: p.use, doubtfulPeriod: !p.knownAttributes(e, agentSyntax), faulty: !p.knownContent(e, agentSyntax)}
	var r repetition
	if !p.readRepetition(e, &r) || !p.fits(e, r.count, cost{agents: 1}) {
		return
	}
	if p.use != nil && p.onlyCounting() {
		p.count(e, r.count, cost{agents: 1, inputs: countInputElements(e), size: valueCost * len(e.Children)})
		return
	}
	if p.use != nil {
		p.expanded += int(r.count)
	}
	if r.given {
		p.repeat = &r
		defer func() { p.repeat = nil }()
	}
	for ; r.index < int(r.count) && !p.refused; r.index++ {
		before := p.cost()
		p.addAgent(e, start, &r)
		if p.sampling && r.count > fewCopies && r.index == 1 {
			p.count(e, r.count-2, p.cost().minus(before))
			return
		}
	}
}

func countInputElements(agent *xmlfile.Element) (n int) {
	for i := range agent.Children {
		if agent.Children[i].Tag == inputSyntax.tag {
			n++
		}
	}
	return n
}

// reserve makes room for n more agents.
func (p *parser) reserve(n int) {
	if cap(p.drafts) == 0 {
		p.names = make(map[string]int, n)
	}
	p.model.Agents, p.drafts = slices.Grow(p.model.Agents, n), slices.Grow(p.drafts, n)
}

func (s *Source) refuseInputs(at site) { s.refuse(at, "the model has more than %d inputs", maxInputs) }

// addAgent makes one copy, from a draft that holds only what is wrong with the element's syntax.
func (p *parser) addAgent(e *xmlfile.Element, d draft, r *repetition) {
	defaults := p.defaults()
	a := agentElement{period: defaults.period, Agent: spec.Agent{
		Use: p.use.fullName(), Place: p.site(e.Position).Place, Container: defaults.container, Timeout: spec.DefaultTimeout, MaxLag: defaultMaxLag,
		History: defaults.history,
	}}
	if p.model.Virtual {
		a.OnFailure = spec.Escalate
	}
	good := agentAttributes.read(p, e, &a)
	_, hasCPU := e.Attr("cpu")
	_, hasBytes := e.Attr("bytes")
	a.ZeroCPU, a.ZeroBytes = hasCPU && a.CPU == 0, hasBytes && a.Bytes == 0
	_, pinned := e.Attr("container")
	if a.Where == "" && !pinned {
		a.Where = defaults.where
	}
	if a.Where != "" {
		if pinned && a.Container != "" {
			p.errorf(e, "an agent takes container or where, not both")
		}
		a.Container, a.Where = "", p.intern(a.Where)
	}
	a.Class, a.Container = p.intern(a.Class), p.intern(a.Container)
	if p.use != nil && a.Name != "" {
		a.Name = p.use.qualify(a.Name)
		p.shortEnough(e, a.Name)
		p.checkNotPort(e, a.Name)
	}
	p.claimName(e, a.Name)

	d.spread = p.readSpread(e, &a)
	d.copy, d.declaration = r.index, declaration{key: a.key, class: a.Class, files: p.filesOf(e), period: a.period}
	if p.opts.Files != nil {
		d.node = a.Container
	}
	_, d.ownPeriod = e.Attr("period")
	_, d.ownExclusive = e.Attr("exclusive")
	if r.sameParams {
		previous := &p.drafts[len(p.drafts)-1]
		d.params, d.paramAt, d.paramLines = previous.params, previous.paramAt, previous.paramLines
	} else {
		uses := r.uses
		d.params, d.paramAt = p.readParams(e, a.Class)
		d.paramLines = paramLines(e)
		r.sameParams = r.uses == uses
	}
	d.faulty = !p.readInputs(e, &d) || d.faulty
	d.doubtfulPeriod = d.doubtfulPeriod || !good || defaults.faulty && !d.ownPeriod
	a.Params = d.params.params
	p.model.Agents, p.drafts = append(p.model.Agents, a.Agent), append(p.drafts, d)
}

// claimName gives a name to the agent that is about to be added.
func (p *parser) claimName(e *xmlfile.Element, name string) {
	first, taken := p.names[name]
	switch {
	case name == "":
		p.loseNames(e)
	case !taken:
		p.names[name] = len(p.drafts)
		if n, used := p.useNames[name]; used {
			p.errorf(e, "%q is already the name of the use at %v", name, p.model.Uses[n].Place)
		}
	case p.model.Agents[first].Place == p.site(e.Position).Place:
		p.errorf(e, "several copies are named %q; put {i} in the name", name)
	default:
		p.errorf(e, "agent %q is already defined at %v", name, p.model.Agents[first].Place)
	}
}

// readInputs reports whether all of the agent's inputs were good.
func (p *parser) readInputs(agent *xmlfile.Element, d *draft) bool {
	good := true
	var in inputElement
	for i := range agent.Children {
		e := &agent.Children[i]
		if e.Tag != inputSyntax.tag {
			continue
		}
		if p.inputCount++; p.inputCount > maxInputs {
			p.refuseInputs(p.site(e.Position))
		}
		in = inputElement{inputOptions: inputOptions{wait: -1}}
		if !inputAttributes.read(p, e, &in) {
			good = false
		}
		if in.name == "" {
			continue
		}
		via, resolved := p.resolveInput(e, &in)
		if !resolved {
			good = false
			continue
		}
		options := p.options[in.inputOptions]
		if options == nil {
			options = new(in.inputOptions)
			p.options[in.inputOptions] = options
		}
		d.inputs = append(d.inputs, inputDraft{e.Position, in.name, via, options})
	}
	return good
}

// filesOf returns what opens an agent's files. In a component, a path that begins with an argument
// or a constant starts at the folder of the file that gives its value.
func (p *parser) filesOf(agent *xmlfile.Element) *agents.Files {
	for i := 0; p.use != nil && i < len(agent.Children); i++ {
		if name, _ := agent.Children[i].Attr("name"); name == "path" && agent.Children[i].Tag == paramSyntax.tag {
			return p.filesOfText(agent.Children[i].Text)
		}
	}
	return p.file.files
}

func (p *parser) readParams(agent *xmlfile.Element, class string) (*paramList, []xmlfile.Position) {
	var list paramList
	var positions []xmlfile.Position
	lines := map[string]int32{}
	for i := range agent.Children {
		e := &agent.Children[i]
		if e.Tag == inputSyntax.tag {
			continue
		}
		param, good := p.readParam(e, class)
		if line, twice := lines[param.Name]; !good {
			list.dropped = append(list.dropped, param.Name)
		} else if twice {
			p.errorf(e, "parameter %q is already given on line %d", param.Name, line)
		} else {
			lines[param.Name] = e.Line
			list.params, positions = append(list.params, param), append(positions, e.Position)
		}
	}
	return p.internParams(list), positions
}

func paramLines(agent *xmlfile.Element) (lines map[string][]xmlfile.Position) {
	for i := range agent.Children {
		if e := &agent.Children[i]; e.Lines != nil {
			if lines == nil {
				lines = map[string][]xmlfile.Position{}
			}
			name, _ := e.Attr("name")
			lines[name] = e.Lines
		}
	}
	return lines
}

func (p *parser) readParam(e *xmlfile.Element, class string) (param agents.Param, good bool) {
	if e.Tag != paramSyntax.tag {
		return param, false
	}
	good = paramAttributes.read(p, e, &param)
	if param.Env != "" && e.Text != "" {
		p.errorf(e, "parameter %q comes from env, so it cannot have text too", param.Name)
		return param, false
	}
	value, ok := p.expand(e, e.Text)
	p.opts.tracer.param(p.site(e.Position).Place, class, param.Name, value)
	param.Value = strings.TrimSpace(value)
	param = secret.Mark(param, p.secrets...)
	// An unknown XML attribute or a child may be where the user put the value.
	misplaced := len(e.Children) > 0 || slices.ContainsFunc(e.Attrs, func(a xmlfile.Attr) bool { return paramSyntax.rule(a.Name) < 0 })
	return param, good && ok && !misplaced
}

func (p *parser) intern(text string) string {
	if known, ok := p.texts[text]; ok {
		return known
	}
	p.texts[text] = text
	return text
}

func (p *parser) internParams(list paramList) *paramList {
	p.key = binary.AppendUvarint(p.key[:0], uint64(len(list.dropped)))
	p.key = appendKey(p.key, list.dropped...)
	for _, param := range list.params {
		p.key = appendKey(p.key, param.Name, param.Value, param.Env, param.Secret)
	}
	shared := p.params[string(p.key)]
	if shared == nil {
		shared = &paramList{slices.Clip(list.params), list.dropped}
		p.params[string(p.key)] = shared
	}
	return shared
}

// appendKey adds texts to a map key, in such a way that different lists give different keys.
func appendKey(key []byte, texts ...string) []byte {
	for _, text := range texts {
		key = append(binary.AppendUvarint(key, uint64(len(text))), text...)
	}
	return key
}
