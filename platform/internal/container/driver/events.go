package driver

import (
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/home"
)

// Agents in this process tell the run's reporter of their failures and outages themselves. This file does it for
// those in a plugin, and for those that are lost with their lane.

// reportTrouble takes in a member's report, before its status does.
func (x *exchange) reportTrouble(m Member, report *lane.Report) {
	reporter := x.services.Reporter
	if !x.local && report.Counters.Outages > 0 {
		cause := report.Outage
		if cause == "" && m.Status.HadOutage(report) {
			cause = "it was over before its cause was known"
		}
		if cause != "" {
			reporter.Outage(m.Name, cause)
		}
		if cause != report.Outage {
			reporter.Outage(m.Name, "")
		}
	}
	reporter.Observe(m.Name, report, x.req.Now)
}

// reportLoss records the failure of a lane: for the agent that is to blame, and once for all others.
func (d *Driver) reportLoss(culprit home.Culprit, loss error) {
	s := d.services
	others := managers.Event{Kind: managers.EventFailure, Text: loss.Error()}
	for _, m := range d.Members {
		if culprit.Cause != nil && culprit.Run == s.Run.ID && culprit.Agent == m.Name {
			s.Reporter.Failure(m.Name, culprit.Cause.Error(), 0)
		} else {
			others.Agents = append(others.Agents, m.Name)
		}
	}
	if culprit.Cause != nil {
		others.Text = "restarted because " + culprit.Error()
	}
	if len(others.Agents) == 1 {
		s.Reporter.Failure(others.Agents[0], others.Text, 0)
	} else if len(others.Agents) > 1 {
		s.Reporter.Record(others)
	}
}
