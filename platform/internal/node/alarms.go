package node

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/access"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/mesh"
)

const (
	// maxAlarms bounds a list. It keeps the most urgent.
	maxAlarms = 5000
	// alarmsTime is how long an agent may take to answer, and alarmsRetry for how long those that may be moving are asked again.
	alarmsTime, alarmsRetry = 3 * time.Second, time.Second
)

// An Alarm is one that is not normal.
type Alarm struct {
	Model string `json:"model"`
	Agent string `json:"agent"`
	// Key is empty for an agent without one.
	Key      string `json:"key"`
	State    string `json:"state"`
	Priority int    `json:"priority"`
	Text     string `json:"text"`
	// Since is when it last became active or, if it is shelved, when that was done. Until is when the shelving ends.
	Since time.Time `json:"since"`
	Until time.Time `json:"until,omitzero"`
	// Raised tells its present occurrence from later ones.
	Raised time.Duration `json:"-"`
}

// An AlarmList is in the order of urgency.
type AlarmList struct {
	Alarms []Alarm `json:"alarms"`
	// Omitted counts the least urgent ones, for which the list had no room.
	Omitted int `json:"omitted,omitempty"`
	// Unknown says which alarms could not be asked. Unless it is empty, the list may lack any of those.
	Unknown []string `json:"unknown,omitempty"`
}

// Add merges another list into l.
func (l *AlarmList) Add(other AlarmList) {
	l.Alarms, l.Omitted, l.Unknown = append(l.Alarms, other.Alarms...), l.Omitted+other.Omitted, append(l.Unknown, other.Unknown...)
	urgency := []string{spec.Unacknowledged, spec.Returned, spec.Acknowledged, spec.Shelved}
	rank := func(a *Alarm) int {
		if a.State == spec.Shelved {
			return 100 + a.Priority
		}
		return a.Priority*len(urgency) + slices.Index(urgency, a.State)
	}
	slices.SortFunc(l.Alarms, func(a, b Alarm) int {
		if order := cmp.Or(rank(&a)-rank(&b), b.Since.Compare(a.Since)); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(a.Model, b.Model), cmp.Compare(a.Agent, b.Agent), cmp.Compare(a.Key, b.Key))
	})
	kept := min(len(l.Alarms), maxAlarms)
	l.Alarms, l.Omitted = l.Alarms[:kept], l.Omitted+len(l.Alarms)-kept
	slices.Sort(l.Unknown)
}

// An alarmQuery asks a node for the alarms of some agents or shards.
type alarmQuery struct {
	Model     string
	Start     int64
	Selection selection
}

var alarmsService = mesh.Service[alarmQuery, AlarmList]("agent.alarms")

func (n *Node) alarmsHere(ctx context.Context, q alarmQuery) (list AlarmList, _ error) {
	ctx, cancel := context.WithTimeout(ctx, alarmsTime)
	defer cancel()
	found := n.container.Alarms(ctx, q.Selection.Run, q.Selection.Agents, q.Selection.Keys...)
	_, skew := n.time.Clock.Read()
	date := func(elapsed time.Duration) time.Time { return time.Unix(0, q.Start).Add(elapsed + skew).UTC() }
	var rows AlarmList
	var silent []string
	for _, name := range q.Selection.Agents {
		alarms, answered := found[name]
		if !answered {
			silent = append(silent, name)
		}
		agent, _, _ := strings.Cut(name, spec.PartSeparator)
		for _, a := range alarms {
			row := Alarm{
				Model: q.Model, Agent: agent, Key: a.Key, State: a.State, Priority: a.Priority, Text: a.Text,
				Since: time.Unix(0, a.Since).UTC(), Raised: a.Raised,
			}
			if a.State == spec.Shelved {
				row.Since, row.Until = date(a.ShelvedAt), date(a.Until)
			}
			rows.Alarms = append(rows.Alarms, row)
		}
	}
	if silent != nil {
		rows.Unknown = []string{fmt.Sprintf("on node %s there is no answer from %s", n.config.Name, nameAgents(q.Model, silent))}
	}
	list.Add(rows)
	return list, nil
}

// nameAgents names the first of some agents, and counts the rest.
func nameAgents(model string, names []string) string {
	if len(names) > 1 {
		return fmt.Sprintf("%s/%s and %d more", model, names[0], len(names)-1)
	}
	return model + "/" + names[0]
}

// Alarms gathers the alarms of a model, or of all for "", from their nodes.
func (n *Node) Alarms(ctx context.Context, model string) (AlarmList, error) {
	list := AlarmList{Alarms: []Alarm{}}
	deployments, err := n.managers.Deployments()
	if model != "" {
		if _, err := n.managers.Deployment(model); err != nil {
			return list, err
		}
	} else if err != nil {
		list.Unknown = []string{err.Error()}
	}
	var models []string
	for _, d := range deployments {
		if model == "" && access.From(ctx).Sees(d.Model.Name) || d.Model.Name == model {
			models = append(models, d.Model.Name)
		}
	}
	for _, found := range mesh.Gather(slices.Values(models), func(model string) (AlarmList, error) {
		return n.alarmsOf(ctx, model, func(d *managers.Deployment, i int) bool {
			return d.Model.Agents[i].Class == spec.AlarmClass && d.Model.Operated(i) != ""
		}), nil
	}) {
		list.Add(found)
	}
	return list, nil
}

// alarmsOf asks the chosen agents of a model.
func (n *Node) alarmsOf(ctx context.Context, model string, chosen func(*managers.Deployment, int) bool, key ...string) (list AlarmList) {
	for began := time.Now(); ; wakeup.Sleep(ctx, 5*searchPause) {
		d, err := n.managers.Deployment(model)
		if err != nil { // it has been stopped
			return AlarmList{}
		}
		placed := map[string][]string{}
		for i := range d.Slots {
			if node := d.Slots[i].Node; chosen(d, i) {
				placed[node] = append(placed[node], d.Model.Agents[i].Name)
			}
		}
		if d.Failure != "" && len(placed) > 0 {
			return AlarmList{Unknown: []string{"model " + model + " has failed"}}
		}
		list = AlarmList{}
		for _, found := range mesh.Gather(maps.Keys(placed), func(node string) (AlarmList, error) {
			return n.alarmsOn(ctx, node, alarmQuery{Model: model, Start: d.Start, Selection: selection{Run: d.ID, Agents: placed[node], Keys: key}}), nil
		}) {
			list.Add(found)
		}
		if list.Unknown == nil || time.Since(began) > alarmsRetry || ctx.Err() != nil {
			return list
		}
	}
}

func (n *Node) alarmsOn(ctx context.Context, node string, q alarmQuery) (list AlarmList) {
	ctx, cancel := context.WithTimeout(ctx, alarmsTime+time.Second)
	defer cancel()
	var err error
	switch node {
	case "":
		return AlarmList{Unknown: []string{"no node can run " + nameAgents(q.Model, q.Selection.Agents)}}
	case n.config.Name:
		list, err = n.alarmsHere(ctx, q)
	default:
		list, err = alarmsService.Call(ctx, n.cluster.mesh, node, q)
	}
	if err != nil {
		return AlarmList{Unknown: []string{fmt.Sprintf("node %s is out of reach, with %s", node, nameAgents(q.Model, q.Selection.Agents))}}
	}
	return list
}

// Acknowledge acknowledges an alarm's present occurrence, and no later one. Unless since is zero, that must be the
// occurrence which was listed with that time, perhaps without its fraction of a second.
func (n *Node) Acknowledge(ctx context.Context, t Target, since time.Time) (*managers.Change, error) {
	s, err := n.findSubject(ctx, t, spec.Acknowledge)
	if err != nil {
		return nil, err
	}
	var key []string
	if t.Key != nil {
		key = []string{*t.Key}
	}
	list := n.alarmsOf(ctx, t.Model, func(d *managers.Deployment, i int) bool { return d.Model.Agents[i].Name == s.holders[0] }, key...)
	if list.Unknown != nil {
		return nil, managers.Unavailable.Errorf("%s; nothing has changed", list.Unknown[0])
	}
	alarm := Alarm{State: spec.Normal}
	if len(list.Alarms) > 0 {
		alarm = list.Alarms[0]
	}
	switch {
	case alarm.State != spec.Unacknowledged && alarm.State != spec.Returned:
		return &managers.Change{Model: t.Model, Version: s.Version, Notes: []string{"there is nothing to acknowledge, since the alarm is " + alarm.State}}, nil
	case !since.IsZero() && !since.Equal(alarm.Since) && !since.Equal(alarm.Since.Truncate(time.Second)):
		return nil, managers.Outdated.Errorf("the alarm was last raised at %s, so it stays unacknowledged", alarm.Since.Format(time.RFC3339))
	}
	s.operation.Seen = alarm.Raised
	return n.operate(ctx, s, 0, s.operation)
}

// Shelve shelves an alarm for the given time. Zero ends its shelving.
func (n *Node) Shelve(ctx context.Context, t Target, lasting time.Duration) (*managers.Change, error) {
	s, err := n.findSubject(ctx, t, spec.Shelve)
	if err != nil {
		return nil, err
	}
	return n.operate(ctx, s, lasting, s.operation)
}
