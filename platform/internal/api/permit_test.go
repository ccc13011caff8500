package api

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/platform/internal/access"
)

// leastRoles lists every route under the least role that may use it. A new route must be added here.
var leastRoles = map[access.Role]string{
	access.View: `getLanguage getDashboards
		getStatus describeModel getModelStatus getSource getValues watchModel getRecording getAttributes getAgentStatus
		watchAgent getKeys awaitShutdown getHistory getHistoryContents getAlarms getModelAlarms query followQuery trace whoami describeAPI getMetrics
		getAuthority getEvents followEvents getReadiness getRevisions getRevisionSource diffRevisions`,
	access.Operate: `setParameters unsetParameters press acknowledge shelve`,
	access.Engineer: `outline try
		apply preview plan stopModel holdModel resumeModel holdAgent resumeAgent force releaseAgent releaseModel
		moveAgent sendMessage rollBack getPluginNeeds`,
	access.Admin: `drainNode undrainNode removeNode putProgram createToken listTokens revokeToken backup restore`,
}

// selfNarrowing lists the routes without a model in their path that a token for one model may use. Their handlers
// must keep to that model.
const selfNarrowing = `getLanguage getDashboards outline try
	getStatus awaitShutdown getAlarms apply preview plan whoami describeAPI getPluginNeeds
	getAuthority getEvents followEvents`

// reaches reports whether a caller's request gets to a route's handler. Each name in the path is "m".
func reaches(t *testing.T, rt route, caller access.Caller) (reached bool) {
	rt.handle = func(http.ResponseWriter, *http.Request) { reached = true }
	mux, answer := http.NewServeMux(), httptest.NewRecorder()
	mux.Handle(rt.pattern, rt)
	method, path, _ := strings.Cut(pathParameter.ReplaceAllString(rt.pattern, "m"), " ")
	mux.ServeHTTP(answer, httptest.NewRequestWithContext(access.With(t.Context(), caller), method, path, nil))
	if !reached && answer.Code != http.StatusForbidden {
		t.Errorf("%s answers %+v with %d", rt.pattern, caller, answer.Code)
	}
	return reached
}

func TestEveryRouteHoldsToItsRole(t *testing.T) {
	roles := []access.Role{"", access.View, access.Operate, access.Engineer, access.Admin}
	least := map[string]int{}
	for rank, role := range roles {
		for id := range strings.FieldsSeq(leastRoles[role]) {
			least[id] = rank
		}
	}
	for _, rt := range (handlers{}).served() {
		needed, listed := least[rt.id]
		if delete(least, rt.id); !listed {
			t.Errorf("%s (%s) has no role in leastRoles", rt.pattern, rt.id)
			continue
		}
		if !strings.HasPrefix(rt.pattern, "GET ") && roles[needed] == access.View {
			t.Errorf("%s is no GET, yet the role view may use it", rt.pattern)
		}
		named, narrows := strings.Contains(rt.pattern, "{model}"), slices.Contains(strings.Fields(selfNarrowing), rt.id)
		for rank, role := range roles {
			for model, inScope := range map[string]bool{"": true, "m": named || narrows, "other": !named && narrows} {
				caller := access.Caller{Name: "test", Role: role, Model: model}
				if got, want := reaches(t, rt, caller), rank >= needed && inScope; got != want {
					t.Errorf("%s lets in %+v: %v, want %v", rt.pattern, caller, got, want)
				}
			}
		}
	}
	if len(least) > 0 {
		t.Errorf("leastRoles has routes that are gone: %v", least)
	}
}

func TestARouteWithoutARoleAdmitsNobody(t *testing.T) {
	if reaches(t, route{pattern: "GET /v1/new", summary: "Do something new."}, access.Caller{Role: access.Admin}) {
		t.Error("an admin got in")
	}
}
