package tsdl

import (
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
)

// The tables in this file are the only description of TSDL's elements. Checking, reading and the
// schema all follow them, so a new XML attribute takes one line.

var modelAttributes = table[header]{
	optional("name", plainName, func(h *header) *string { return &h.Name }, "The model's name. The default is the file's."),
	optional("author", anyText, func(h *header) *string { return &h.Author }, "Who wrote the model."),
	optional("period", period, func(h *header) *time.Duration { return &h.period }, "The default period of the agents in this file."),
	optional("container", anyText, func(h *header) *string { return &h.container }, "The default container of the agents in this file."),
	optional("history", historyKind, func(h *header) *spec.History { return &h.history }, "The default history of the agents in this file."),
	optional("duration", someDuration, func(h *header) *time.Duration { return &h.Duration }, "How long a run lasts."),
	optional("clock", clockKind, func(h *header) *bool { return &h.Virtual }, "Whether to run in real time (the default) or in virtual time."),
	optional("zone", zoneKind, func(h *header) *string { return &h.Zone }, "The time zone of the model's calendar, such as Europe/Berlin. The default is UTC."),
	optional("start", dateKind, func(h *header) *string { return &h.start }, "When a virtual run begins, such as 2026-03-28T21:00, unless a file dates it."),
	optional("seed", integer, func(h *header) *int64 { return &h.Seed }, "The seed of all random numbers."),
	optional("checkpoint", someDuration, func(h *header) *time.Duration { return &h.Checkpoint }, "How often state is saved. The default is 1s."),
	optional("record", someDuration, func(h *header) *time.Duration { return &h.Record }, "How much of its past a data folder keeps for a replay, such as 24h."),
}

var agentAttributes = table[agentElement]{
	required("name", plainName, func(a *agentElement) *string { return &a.Name }, "The agent's name, unique in the model."),
	required("class", className, func(a *agentElement) *string { return &a.Class }, "What kind of agent it is."),
	optional("was", plainName, func(a *agentElement) *string { return &a.Was }, "The name that it had before. It keeps its state under the new one."),
	optional("period", period, func(a *agentElement) *time.Duration { return &a.period }, `The time between steps, or "event" to step when an input is written.`),
	optional("container", anyText, func(a *agentElement) *string { return &a.Container }, "The node that runs it in a cluster."),
	optional("where", conditionKind, func(a *agentElement) *string { return &a.Where }, `A condition on the labels of the node that runs it, such as zone == "north".`),
	optional("exclusive", boolean, func(a *agentElement) *bool { return &a.Exclusive }, "Never runs two of it at once, even when the cluster is split. The default is true for classes that send to a device or a broker."),
	optional("on-failure", policy, func(a *agentElement) *spec.Policy { return &a.OnFailure }, "What follows a failure. The default is restart in real time, and escalate in virtual time."),
	optional("timeout", someDuration, func(a *agentElement) *time.Duration { return &a.Timeout }, "A step that takes longer is a failure. The default is 10s."),
	optional("max-lag", someDuration, func(a *agentElement) *time.Duration { return &a.MaxLag }, "Ticks overdue by more than this are skipped. The default is 100ms."),
	optional("cpu", amount, func(a *agentElement) *float64 { return &a.CPU }, "An estimate of the operations that a step takes, for planning."),
	optional("memory", amount, func(a *agentElement) *float64 { return &a.Memory }, "An estimate of the bytes that it holds, for planning."),
	optional("bytes", amount, func(a *agentElement) *float64 { return &a.Bytes }, "An estimate of the bytes that it writes in a step, for planning."),
	optional("history", historyKind, func(a *agentElement) *spec.History { return &a.History }, "What a data folder keeps of its samples: a summary of each second that has many (the default), every sample, or nothing."),
	optional("expose", exposures, func(a *agentElement) *[]spec.Exposure { return &a.Exposed }, "Makes attributes properties of its node, for queries: NAME or NAME=ATTRIBUTE, or several."),
	optional("key", someText, func(a *agentElement) *string { return &a.key }, "The label of the input that is a key. The agent has one instance for each of its values."),
	optional("keys", words, func(a *agentElement) *[]string { return &a.keys }, "Keys that have an instance from the start, and are never evicted."),
	optional("max-keys", between(1, maxKeys), func(a *agentElement) *int { return &a.maxKeys }, "Beyond this many keys, a new one is refused, unless another has been silent for an hour. The default is 100000."),
	optional("idle", someDuration, func(a *agentElement) *time.Duration { return &a.idle }, "A key that has had no sample for this long is evicted."),
	optional("shards", between(1, maxShards), func(a *agentElement) *int { return &a.shards }, "Splits the keys into parts that are placed separately."),
	optional("mode", modeKind, func(a *agentElement) *bool { return &a.task }, `With "task", each step may run on any core or node.`),
	optional("queue", between(0, maxQueue), func(a *agentElement) *int { return &a.queue }, "Beyond this many waiting tasks, they are offered to other nodes. The default is 10."),
	optional("ttl", someDuration, func(a *agentElement) *time.Duration { return &a.ttl }, "How long the search for another node may take. The default is 5s."),
}

var repeatAttributes = table[repetition]{
	optional("count", natural, func(r *repetition) *int64 { return &r.count }, "Makes this many copies, with {i} counting from 0."),
	optional("each", words, func(r *repetition) *[]string { return &r.items }, "Makes a copy for each word, with {item} and {i}."),
}

var useAttributes = table[useElement]{
	required("name", plainName, func(u *useElement) *string { return &u.name }, "The use's name. Its agents are named NAME.AGENT."),
	required("component", plainName, func(u *useElement) *string { return &u.component }, "The component to use."),
	optional("was", plainName, func(u *useElement) *string { return &u.was }, "The name that it had before. Its agents keep their state under the new one."),
	optional("period", period, func(u *useElement) *time.Duration { return &u.period }, "The default period of its agents."),
	optional("container", anyText, func(u *useElement) *string { return &u.container }, "The default container of its agents."),
	optional("where", conditionKind, func(u *useElement) *string { return &u.where }, "The default condition on the nodes that run its agents."),
}

var inputAttributes = table[inputElement]{
	required("name", someText, func(in *inputElement) *string { return &in.name }, `The agent to read, or model/agent for one of another model. "*" matches any part of a name.`),
	optional("attribute", someText, func(in *inputElement) *string { return &in.attribute }, "Which of its attributes to read."),
	optional("as", someText, func(in *inputElement) *string { return &in.as }, "The port to connect, or the input's label."),
	optional("delay", boolean, func(in *inputElement) *bool { return &in.delay }, "Reads the value from before the instant, and triggers nothing."),
	optional("initial", anyValue, func(in *inputElement) *literal { return &in.initial }, "The value until the first is written."),
	optional("max-age", someDuration, func(in *inputElement) *time.Duration { return &in.maxAge }, "An older value is stale."),
	optional("fallback", anyValue, func(in *inputElement) *literal { return &in.fallback }, "The value to read while the input is stale."),
	optional("wait", anyDuration, func(in *inputElement) *time.Duration { return &in.wait }, "How long to wait for a slow producer in real time."),
}

var paramAttributes = table[agents.Param]{
	required("name", someText, func(p *agents.Param) *string { return &p.Name }, "The parameter's name."),
	optional("env", someText, func(p *agents.Param) *string { return &p.Env }, "The environment variable that holds the value, which stays secret."),
}

var (
	constantAttributes  = table[string]{required("name", constantName, itself, "The constant's name.")}
	componentAttributes = table[string]{required("name", plainName, itself, "The component's name.")}
	argumentAttributes  = table[string]{required("name", constantName, itself, "The argument's name.")}
	portAttributes      = table[string]{required("name", plainName, itself, "The name by which the component's inputs read it.")}
	fileAttributes      = table[string]{required("name", someText, itself, "A path, relative to this file.")}
	pluginAttributes    = table[string]{required("path", someText, itself, "An executable or a folder of Go source, relative to this file.")}
)

var (
	modelSyntax = &syntax{
		tag: "model", doc: "A set of agents that run together.", attributes: modelAttributes.rules(),
		children: []*syntax{agentSyntax, constantSyntax, includeSyntax, pluginSyntax, componentSyntax, useSyntax},
	}
	agentSyntax = &syntax{
		tag: "agent", doc: "Calculates its attributes from those of other agents.",
		attributes: slices.Concat(agentAttributes.rules(), repeatAttributes.rules()),
		children:   []*syntax{inputSyntax, paramSyntax},
	}
	componentSyntax = &syntax{
		tag: "component", doc: "Defines a set of agents that can be used many times.", attributes: componentAttributes.rules(),
		children: []*syntax{argumentSyntax, portSyntax, agentSyntax, useSyntax},
	}
	useSyntax = &syntax{
		tag: "use", doc: "Makes the agents of a component. Its inputs connect the component's ports.",
		attributes: slices.Concat(useAttributes.rules(), repeatAttributes.rules()),
		children:   []*syntax{argumentSyntax, inputSyntax},
	}
	argumentSyntax = &syntax{
		tag: "argument", doc: "What {NAME} stands for in one use of a component. In the component, its text is the default.",
		attributes: argumentAttributes.rules(), text: true,
	}
	includeSyntax = &syntax{
		tag: "include", doc: "Inserts other models, listed as file elements or one path a line.",
		text: true, children: []*syntax{fileSyntax},
	}
	inputSyntax    = &syntax{tag: "input", doc: "Reads another agent.", attributes: inputAttributes.rules()}
	paramSyntax    = &syntax{tag: "parameter", doc: "Sets a parameter of the class.", attributes: paramAttributes.rules(), text: true}
	constantSyntax = &syntax{tag: "constant", doc: "Defines what {NAME} stands for from here on.", attributes: constantAttributes.rules(), text: true}
	portSyntax     = &syntax{tag: "port", doc: "Stands for an agent outside the component, which each use connects.", attributes: portAttributes.rules()}
	fileSyntax     = &syntax{tag: "file", doc: "A model to insert.", attributes: fileAttributes.rules()}
	pluginSyntax   = &syntax{tag: "plugin", doc: "Adds the classes of a plugin.", attributes: pluginAttributes.rules()}
)

func itself(s *string) *string { return s }
