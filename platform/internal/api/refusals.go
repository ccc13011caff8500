package api

import (
	"bytes"
	"context"
	"encoding/xml"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/access"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/events"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
)

// maxRefusedPath bounds how much of a request's path goes into its event.
const maxRefusedPath = 120

// tokenPath is followed by a token's name. That stays out of events, since someone may give the token itself by mistake.
const tokenPath = "/v1/tokens/"

// harmless marks the endpoint of a route that changes nothing, although its method is not GET.
func harmless(e endpoint) endpoint {
	e.harmless = true
	return e
}

// changes reports whether a route may change anything. It must then leave an event.
func (rt route) changes() bool { return !strings.HasPrefix(rt.pattern, http.MethodGet) && !rt.harmless }

// An attempt is the response to one request, with what is known of that request in case it is refused.
type attempt struct {
	http.ResponseWriter
	request *http.Request
	journal *events.Journal
	// event has the caller and the target, once the request has come as far as a route.
	event   managers.Event
	changes bool
	// discreet, unless empty, stands for a reason that might repeat a secret from the request.
	discreet string
}

type attemptKey struct{}

// recordRefusals makes an event of each request that its token does not allow, and of each change that fails.
func recordRefusals(next http.Handler, journal *events.Journal) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		a := &attempt{ResponseWriter: w, request: r, journal: journal}
		next.ServeHTTP(a, r.WithContext(context.WithValue(r.Context(), attemptKey{}, a)))
	})
}

// Unwrap serves [http.ResponseController].
func (a *attempt) Unwrap() http.ResponseWriter { return a.ResponseWriter }

// attemptOf never returns nil.
func attemptOf(r *http.Request) *attempt {
	if a, ok := r.Context().Value(attemptKey{}).(*attempt); ok {
		return a
	}
	return new(attempt)
}

func (a *attempt) reached(rt route, r *http.Request) {
	a.changes, a.event = rt.changes(), managers.Event{By: access.From(r.Context()).Name, Model: r.PathValue("model"), Agent: r.PathValue("agent")}
}

// submitted notes which model a request would apply, as far as its text tells even if it is wrong.
func (a *attempt) submitted(s *node.Submission) {
	a.changes = !s.DryRun
	decoder := xml.NewDecoder(bytes.NewReader(s.Files[s.Path]))
	decoder.CharsetReader = func(_ string, text io.Reader) (io.Reader, error) { return text, nil } // a name is ASCII
	for token, err := decoder.RawToken(); err == nil; token, err = decoder.RawToken() {
		if root, found := token.(xml.StartElement); found {
			for _, attribute := range root.Attr {
				if attribute.Name.Local == "name" {
					a.event.Model = attribute.Value
				}
			}
			return
		}
	}
}

// failedToSet notes that a request had values for parameters. Only a setpoint's are sure to be no secret.
func (a *attempt) failedToSet(n *node.Node, names []string) {
	if d, err := n.Deployment(a.event.Model); err == nil {
		if i, found := d.Model.Find(a.event.Agent); found && d.Model.Agents[i].Class == "setpoint" {
			return
		}
	}
	a.discreet = "the values for " + strings.Join(names, ", ") + " were not accepted"
}

// noteRefusal records the problem that a response is about to tell, if that is an event.
func noteRefusal(w http.ResponseWriter, status int, p problem) {
	a, ok := w.(*attempt)
	if !ok {
		return
	}
	r, reason := a.request, p.Error
	path := r.URL.EscapedPath() // without the query, where a token may have been put
	if strings.HasPrefix(path, tokenPath) {
		path = tokenPath + "NAME"
	}
	switch bearer := r.Header.Get("Authorization") != ""; {
	case status == http.StatusUnauthorized && reason != errNoToken.Error(): // it says whether the token has expired
	case status == http.StatusUnauthorized && bearer:
		reason = "its token is wrong"
	case status == http.StatusUnauthorized && (strings.HasPrefix(r.URL.Path, "/v1/") || r.URL.Path == "/metrics"):
		reason = "it has no token"
	case status == http.StatusForbidden:
	case !a.changes:
		return
	case len(p.Diagnostics) > 0: // their messages quote the model, which may hold secrets
		first := p.Diagnostics[0]
		reason = fmt.Sprintf("the model has a mistake at %s:%d:%d", first.File, first.Line, first.Column)
		if len(p.Diagnostics) > 1 {
			reason += fmt.Sprintf(", and %d more", len(p.Diagnostics)-1)
		}
	case status == http.StatusNotFound && strings.HasPrefix(path, tokenPath):
		reason = "there is no such token"
	case status == http.StatusBadRequest && a.discreet != "":
		reason = a.discreet
	}
	from, _, _ := net.SplitHostPort(r.RemoteAddr) // the server has written it
	e := a.event
	e.Kind, e.Text = managers.EventRefused, fmt.Sprintf("%.*s from %s: %s", maxRefusedPath, r.Method+" "+path, from, reason)
	a.journal.Record(e)
}
