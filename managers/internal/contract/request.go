package contract

import (
	"fmt"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
)

// An Action is what a request in the management ontology asks for.
type Action string

// What a local manager asks of the global manager.
const (
	Deploy  Action = "deploy"
	Stop    Action = "stop"
	Hold    Action = "hold"
	Resume  Action = "resume"
	Move    Action = "move"
	Drain   Action = "drain"
	Undrain Action = "undrain"
	// Operate adds operations to a running model, and Release ends forces.
	Operate Action = "operate"
	Release Action = "release"
	// Unset is Deploy for a model that differs only in having fewer settings. That model may have failed.
	Unset Action = "unset"
	// Foresee asks where a model would go if it were deployed afresh, and changes nothing.
	Foresee Action = "plan"
	// Remove takes a dead node out of the cluster.
	Remove Action = "remove"
	// Migrate commits a move that two local managers have agreed on.
	Migrate Action = "migrate"
	// Record commits events, and changes nothing else.
	Record Action = "record"
	// Expire forgets the asides whose time is over, and the asides and revisions that a node has no room for.
	Expire Action = "expire"
	// Register describes a node that has just started.
	Register Action = "register"
	// Leave says that a node is shutting down, and HandOver then moves its agents to the nodes that stay.
	Leave    Action = "leave"
	HandOver Action = "hand-over"
	// CatchUp says that a node holds its copies, and is ready. The request's version is its [Node.DiedAt].
	CatchUp Action = "catch-up"
	// Fail reports that one node's part of a run has failed, and Finish that it has ended well.
	Fail   Action = "fail"
	Finish Action = "finish"
)

// What the global manager asks of a local manager.
const (
	// Assign tells it to run its part of a model.
	Assign Action = "assign"
	// Vet asks whether it could run some agents, and changes nothing.
	Vet Action = "vet"
	// Secure comes from another local manager. It asks that all state have its copies, now that the requester is back.
	Secure Action = "secure"
)

// A Candidate is an agent that a node is about to be given, as its class would see it.
type Candidate struct {
	Name, Class string
	Params      []agents.Param
	Shape       *agents.Shape
	// Plugin is nil unless its class is in one that was sent with the model.
	Plugin *Plugin
	// SentTable says that its file was sent with the model.
	SentTable bool
	// Needed names the attributes that a model reads or exposes.
	Needed []string
}

// A Request is the content of a message in the management ontology. Its action says which of the
// other fields count.
type Request struct {
	Action Action
	// ID lets a request be sent again without taking effect twice.
	ID string
	// By names the token that asked. It is empty for the platform's own requests.
	By string
	// Model, Agent and Node name what the request is about.
	Model, Agent, Node string
	// Version is the one to assign or, unless zero, the one that a deployment must replace.
	Version uint64

	// Checked is the model to deploy, and Limit overrides its duration.
	Checked *spec.Model
	Source  *Source
	Limit   time.Duration
	// Settings are in force in Checked. They were worked out from PriorSettings, and the request is
	// outdated unless the model has exactly those.
	Settings, PriorSettings []spec.Setting
	// Operations are those that a new model in virtual time begins with, or those to add to a running one.
	// The latter have the At of when they were asked for, and are dated anew.
	Operations []spec.Operation
	// Edit stands for Checked, Source and both lists of settings, as an edit of the deployment at Version.
	Edit *Edit
	// Restart, unless empty, is the ID of a deployment that has ended, and which a new one replaces.
	Restart string
	// Earlier continues a run that a single node has checkpoints of.
	Earlier *Earlier
	// Legacy, unless nil, is what its earlier processes have left of the model.
	Legacy *Legacy
	// Fresh refuses to update a model that is running.
	Fresh bool
	// DryRun only works out the change.
	DryRun bool
	// Files is as in a [Deployment], or nil to keep what the running model has.
	Files map[string][]string
	// Bundle is as in a [Deployment], or nil to keep what the running model has.
	// Unless PriorBundle is nil, the request is outdated if the model has another one than that.
	Bundle, PriorBundle *Bundle
	// Failed, unless zero, is the trial whose change the request takes back.
	Failed Trial
	// Planning is as in a [Deployment], or zero to keep what the running model has.
	Planning Planning

	// Text is the hash of the new revision's text, and Date its time. PriorText is the hash of the running
	// revision's, if the archive lacks that.
	Text, PriorText string
	Date            time.Time
	// Rollback, unless zero, is the revision whose state the agents get back. Lost names those whose state was not found.
	Rollback int
	Lost     []string
	// Asides are the versions of those that Node has no room for, and Revisions those whose tables and plugins it has none for.
	Asides    []uint64
	Revisions []RevisionID

	// Migration holds the terms on which Node takes the agent.
	Migration *Migration
	// Candidates are the agents to vet.
	Candidates []Candidate
	// Events are those to record.
	Events []Event
	// Backup is the one to restore.
	Backup *SavedState

	// Token is the one to create, or has the name of the one to revoke. Pairings are those to approve.
	Token    *Token
	Pairings []Pairing

	// Self is the node that registers, or leaves.
	Self *Node
	// Run is the ID of the deployment that has finished, or failed with Failure.
	Run, Failure string
}

// String returns the request as the content of a message.
func (r *Request) String() string {
	text := "(" + string(r.Action)
	for _, slot := range [][2]string{{"model", r.Model}, {"agent", r.Agent}, {"node", r.Node}} {
		if slot[1] != "" {
			text += " :" + slot[0] + " " + slot[1]
		}
	}
	if r.Version != 0 {
		text += fmt.Sprint(" :version ", r.Version)
	}
	return text + ")"
}

// Earlier describes a run that was cut short.
type Earlier struct {
	ID      string
	Start   int64
	Virtual bool
	// Held names the agents that were held, and ModelHeld is as [Deployment.Held].
	Held       []string
	ModelHeld  bool
	Settings   []spec.Setting
	Operations []spec.Operation `json:",omitempty"`
}

// A Verdict says what a change does to an agent, and why.
type Verdict struct {
	Agent string `json:"agent"`
	// Verdict is rewired, restarted, reset, renamed or restored.
	Verdict string `json:"verdict"`
	Reason  string `json:"reason"`
}

// A Rename tells of an agent that goes on under another name.
type Rename struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// A Change is what a request did to a model, or would do.
type Change struct {
	Model   string `json:"model,omitempty"`
	Version uint64 `json:"version"`
	// Added, Changed and Removed name agents. Reset lists the changed ones that start afresh.
	Added   []string `json:"added,omitempty"`
	Changed []string `json:"changed,omitempty"`
	Reset   []string `json:"reset,omitempty"`
	Removed []string `json:"removed,omitempty"`
	// Revision is the number of the one that an apply or a rollback has made.
	Revision int `json:"revision,omitempty"`
	// Renamed lists the changed agents that have new names. Restored names those that get back state which was set
	// aside, and SetAside those whose state is.
	Renamed  []Rename `json:"renamed,omitempty"`
	Restored []string `json:"restored,omitempty"`
	SetAside []string `json:"set_aside,omitempty"`
	// Verdicts has an element for each changed agent.
	Verdicts []Verdict `json:"verdicts,omitempty"`
	// Parameters lists those that change, in agents that were there before.
	Parameters []ParameterChange `json:"parameters,omitempty"`
	// Files lists the tables and plugins that differ from those which the model had.
	Files []FileChange `json:"files,omitempty"`
	// KeptSettings are the earlier settings that stay in force, and EndedSettings those that end.
	KeptSettings  []SettingStatus `json:"kept_settings,omitempty"`
	EndedSettings []SettingStatus `json:"ended_settings,omitempty"`
	// Placed gives the node of each agent that gets a new one.
	Placed map[string]string `json:"placed,omitempty"`
	// Notes tell what the requester may not expect.
	Notes []string `json:"notes,omitempty"`
	// Plan answers [Foresee].
	Plan *Plan `json:"-"`
}
