package contract

import "time"

// trialTime ends a trial that no leader has seen through.
const trialTime = time.Minute

// A Trial notes that a change has given running agents a new build of their plugin. If an agent then fails
// to start, the change is taken back. It is zero once they have all started, and after any other change to the model.
type Trial struct {
	// Request is the ID of the change, At its time on the cluster's clock, and Replaces the version before it.
	Request  string
	At       int64
	Replaces uint64
	// Failure, unless empty, says why the change has been taken back.
	Failure string
}

// Open reports whether a failure to start would still take the change back.
func (t Trial) Open(now int64) bool {
	return t.Request != "" && t.Failure == "" && time.Duration(now-t.At) < trialTime
}

// TakeBack returns the request that puts old in the place of a deployment whose trial has failed.
// It is nil unless old is the one that the trial has replaced.
func TakeBack(tried, old *Deployment, failure error) *Request {
	if tried == nil || old == nil || tried.Trial.Request == "" || tried.Trial.Failure != "" || tried.Trial.Replaces != old.Version {
		return nil
	}
	trial := tried.Trial
	trial.Failure = failure.Error()
	return &Request{
		Action: Deploy, Model: old.Model.Name, Checked: old.Model, Source: old.Source, Limit: old.Limit, Planning: old.Planning,
		Settings: old.Settings, PriorSettings: tried.Settings, Files: old.Files, Bundle: old.Bundle.OrEmpty(), Failed: trial,
	}
}
