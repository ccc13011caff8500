package tsdl

import (
	"slices"
	"strings"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/tsdl/internal/xmlfile"
)

// Options change how a model is read.
type Options struct {
	// Set overrides constants. The model must define each of them.
	Set map[string]string
	// SetAt tells where each of them is set, if that is in a file.
	SetAt map[string]spec.Place
	// Virtual forces virtual time, whatever the model's clock.
	Virtual bool
	// Start, unless empty, overrides the model's start. It needs virtual time.
	Start string
	// Files opens the files of all agents. If it is nil, an agent's paths start at the folder of
	// the file that declares it.
	Files *agents.Files
	// ReadFile, unless nil, reads the model's files in place of the disk. It is given the paths
	// that [Source.Files] lists.
	ReadFile func(path string) ([]byte, error)
	// Foreign, unless nil, gives the attributes of an agent of another model, if they are known.
	// Otherwise they are inferred from the inputs that read them. [Check] calls it.
	Foreign func(model, agent string) ([]agents.Attribute, bool)
	// StandIn, unless nil, says that the caller stands in for other models, so that they can be read in virtual
	// time. It gives the type of an attribute of "model/agent", or Unknown to have it inferred.
	StandIn func(agent, attribute string) agents.Type
	// Cache may be nil.
	Cache *Cache

	// tracer may be nil. masked refuses a mask in an XML attribute or an include, from where its secret would be shown.
	tracer *tracer
	masked bool
}

// A Plugin is one that a model asks for.
type Plugin struct {
	// Path is absolute.
	Path string
	// Named is the path from the folder of the model's own file, with forward slashes, unless the model gives an absolute one.
	Named string
	Place spec.Place
}

// A Source is a model whose includes, constants, copies and uses are expanded, but whose classes are not
// yet known.
type Source struct {
	model spec.Model
	// drafts has one element for each of the model's agents.
	drafts []draft
	// names maps each name to the first agent that has it.
	names map[string]int
	// unread lists the connections to ports that no input names.
	unread  []*connection
	plugins []Plugin
	files   []string
	// folders gives the folder of each of those files, from that of the first, by what opens its agents' files.
	folders map[*agents.Files]string
	// unsent is as given to [Source.NotSent].
	unsent string
	// onDisk tells whether the model's files came from this machine.
	onDisk bool
	// foreign is Options.Foreign.
	foreign func(model, agent string) ([]agents.Attribute, bool)
	// standIn is Options.StandIn.
	standIn func(agent, attribute string) agents.Type
	report  report

	// lost holds names whose definitions were faulty, so that using them is no further mistake.
	lost map[string]bool
	// These say that a mistake may have hidden any agents, or any classes.
	agentsLost, classesLost bool
	// refused says that the model is over a limit, and is looked at no further.
	refused bool
}

// Plugins lists the plugins that the model names, each once, in document order.
func (s *Source) Plugins() []Plugin { return slices.Clone(s.plugins) }

// Files lists the files that were read, the model's own first.
func (s *Source) Files() []string { return slices.Clone(s.files) }

// Name returns the model's name, as far as it could be read.
func (s *Source) Name() string { return s.model.Name }

// Err returns the mistakes that show without classes, as [Diagnostics], or nil.
func (s *Source) Err() error { return s.report.err(s.files) }

// Unchecked returns the model with no more than its agents' names, classes and parameters. The source must not be checked.
func (s *Source) Unchecked() *spec.Model { return &s.model }

// Lacks reports whether it is certain that no agent has a parameter with the given value.
func (s *Source) Lacks(value string) bool {
	for i := range s.drafts {
		if slices.ContainsFunc(s.drafts[i].params.params, func(p agents.Param) bool { return p.Value == value }) {
			return false
		}
	}
	return !s.agentsLost && !s.refused
}

// Fail reports a plugin that cannot be loaded, with a diagnostic for each line of the error, since
// it may be a compiler's. [Check] then says nothing about unknown classes.
func (s *Source) Fail(place spec.Place, err error) {
	for line := range strings.Lines(strings.ReplaceAll(err.Error(), "\n\t", " ")) {
		s.report.add(site{Place: place}, "%s", line)
	}
	s.classesLost = true
}

// NotSent says why a node has not got a plugin that the model names. [Check] gives that as the likely cause of an unknown class.
func (s *Source) NotSent(why string) { s.unsent = why }

// refuse reports that a limit is passed.
func (s *Source) refuse(at site, format string, args ...any) {
	if !s.refused {
		s.report.add(at, format, args...)
		s.refused = true
	}
}

// A draft holds what checking needs to know about an agent, beyond the [Agent] itself.
type draft struct {
	declaration
	copy int
	use  *use
	// spread is nil for an agent without a key or tasks.
	spread *spread
	// paramAt has the position of each parameter.
	paramAt []xmlfile.Position
	// paramLines has the position of each line of the parameters that have several.
	paramLines map[string][]xmlfile.Position
	inputs     []inputDraft
	// wires has one element for each of the agent's Inputs, once they are connected.
	wires []wire
	// declared is the shape before Bind, or nil if the class is unknown.
	declared *declared
	// faulty says that a mistake was reported which leaves the agent's inputs or types in doubt.
	faulty bool
	// ownExclusive says that the agent has the XML attribute exclusive, which overrides its class's trait.
	ownExclusive bool
	// doubtfulPeriod says that a mistake was reported which may be in its period.
	doubtfulPeriod bool
}

// A declaration is all that Declare depends on. Agents with equal ones share the answer.
type declaration struct {
	class     string
	node, key string
	params    *paramList
	files     *agents.Files
	period    time.Duration
	ownPeriod bool
}

// A paramList is shared by all agents with the same parameters.
type paramList struct {
	params []agents.Param
	// dropped names those that were left out for a mistake. A name that is unknown is "".
	dropped []string
}

// An inputDraft is an input element.
type inputDraft struct {
	at xmlfile.Position
	// name is the model's one, also in a component. via is nil unless the element names a port.
	name string
	via  *connection
	*inputOptions
}

// inputOptions are shared by all inputs that differ only in name.
type inputOptions struct {
	attribute, as string
	delay         bool
	// wholePort says that the element names a port, which is not connected to a pattern, and no attribute.
	wholePort         bool
	initial, fallback literal
	// wait is negative if it is not given.
	maxAge, wait time.Duration
}
