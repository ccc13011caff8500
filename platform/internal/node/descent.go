package node

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container"
)

const (
	// stateSearchTime bounds the search for state that was set aside.
	stateSearchTime  = 20 * time.Second
	stateSearchPause = 100 * time.Millisecond
)

// descend works out where the agents of a request's model get their state from, and has the request name those whose state is
// not to be had. It returns the settings that the model is to keep. The deployment that is there may be nil.
func (n *Node) descend(ctx context.Context, old *managers.Deployment, m *spec.Model, req *managers.Request) (descent *managers.Descent, settings []spec.Setting, notes []string, err error) {
	archive, version := n.managers.Archive()
	if old != nil {
		if current, listed := archive.Current(old); !listed && req.Rollback == current.Number { // it has its state
			req.Rollback = 0
		}
	}
	succession := managers.Succession{Old: old, Over: req.Restart != "", Model: m, Version: version + 1, Now: n.time.Clock.Now(), Rollback: req.Rollback}
	descent, err = archive.Trace(succession)
	if err != nil {
		return nil, nil, nil, err
	}
	gone, away, err := n.missingState(ctx, descent)
	if err != nil {
		return nil, nil, nil, err
	}
	req.Lost = slices.Concat(gone, away)
	if len(gone) > 0 {
		notes = append(notes, "could not bring back the state of "+managers.ListNames(gone)+", because no node has a checkpoint of it")
	}
	if len(away) > 0 {
		notes = append(notes, "could not bring back the state of "+managers.ListNames(away)+
			", because the nodes that may have it are out of reach; it stays set aside, so roll back to its revision once they are back")
	}
	settings, recalled := descent.CarrySettings(req.PriorSettings, m)
	for _, s := range managers.ShowSettings(settings[len(settings)-recalled:]) {
		notes = append(notes, fmt.Sprintf("%s gets back its setting %s=%v", s.Agent, s.Parameter, s.Set))
	}
	return descent, settings, notes, nil
}

// missingState names the agents that are to get state back of which no node in reach has a record: those for which all
// nodes have said so, and the others.
func (n *Node) missingState(ctx context.Context, descent *managers.Descent) (gone, away []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, stateSearchTime)
	defer cancel()
	for missing := maps.Clone(descent.Restored); len(missing) > 0; {
		wanted := map[*managers.Aside][]string{}
		for name, k := range missing {
			wanted[k.Aside] = append(wanted[k.Aside], name)
		}
		earlier := map[string]managers.Kept{}
		for aside, names := range wanted {
			some := *aside
			some.Agents, some.Settings = nil, nil
			for _, name := range names {
				some.Agents = append(some.Agents, *missing[name].KeptAgent)
			}
			found, err := n.surveyState(ctx, &some)
			if err != nil {
				return nil, nil, err
			}
			for _, name := range names {
				switch k := missing[name]; {
				case found.Has(k.Name):
				case k.Before != nil && found.Conclusive():
					earlier[name] = *k.Before
				case found.Silent > 0:
					away = append(away, name)
				default:
					gone = append(gone, name)
				}
			}
		}
		missing = earlier
	}
	slices.Sort(gone)
	slices.Sort(away)
	return gone, away, nil
}

// surveyState finds out which of an aside's agents have a record. It takes none for missing while a live node has yet to answer.
func (n *Node) surveyState(ctx context.Context, aside *managers.Aside) (*container.Collection, error) {
	for {
		found, err := n.container.Survey(ctx, aside)
		if err != nil || !found.Awaited || !slices.ContainsFunc(aside.Agents, func(k managers.KeptAgent) bool { return !found.Has(k.Name) }) {
			return found, err
		}
		if !wakeup.Sleep(ctx, stateSearchPause) {
			return nil, managers.Unavailable.Errorf("node %s cannot reach the nodes that may have the state which was set aside; nothing has changed", n.config.Name)
		}
	}
}
