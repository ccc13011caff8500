package dashboard_test

import (
	"strings"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/internal/harness/platformtest"
)

func TestRevisionsAndEvents(t *testing.T) {
	t.Parallel()
	node, p := editOnNode(t)
	client := node.Client
	rollBackTo := func(revision, preview string, want float64) {
		t.Helper()
		p.click(`[data-revision="` + revision + `"]`)
		p.click(".rollback")
		p.awaitText(".rollback-preview", preview)
		p.screenshot("rollback")
		if revision == "1" {
			client.OK("set", "m/a", "value=8")
			client.OK("unset", "m/a", "value")
			p.click(".confirm")
			p.awaitText(".rollback-preview", "has changed meanwhile")
		}
		p.click(".confirm")
		p.awaitText(".notice", "back to revision "+revision)
		client.AwaitValue("m/a", "value", func(v platformtest.Value) bool { return v.Float() == want })
	}

	p.click(`nav a[href^="#/revisions"]`)
	p.awaitText(".revision", "Revision 1")
	client.Write("m.xml", strings.Replace(draftedModel, "41", "7", 1))
	client.OK("apply", "m.xml")
	p.click(`[data-revision="2"]`)
	p.awaitText(".diff del", ">41<")
	p.awaitText(".diff ins", ">7<")
	p.screenshot("revisions")
	rollBackTo("1", "value: 7 → 41", 41)
	p.awaitText(`[data-revision="3"]`, "back to 1")

	client.OK("stop", "m")
	p.awaitText(".view-revisions select", "m (stopped)")
	rollBackTo("2", "added", 7)

	p.click(`nav a[href^="#/events"]`)
	p.awaitText(".event-table tr", "rollback")
	client.OK("set", "m/b", "value=9")
	p.awaitText(".event-table tbody tr:first-child", "value: 51 → 9")
	ids := eval[string](p, `import('/assets/api.js').then(api => api.get('/v1/events')).then(({events}) => events.map(({id}) => id).reverse().join())`)
	p.await(`[...document.querySelectorAll('[data-event]')].map(row => row.dataset.event).join() === '` + ids + `'`)
	p.screenshot("events")
	p.fill(`.view-events [type=search]`, "key stop")
	p.await(`document.querySelectorAll('[data-event]').length === 1`)

	for _, view := range []string{"revisions", "events"} {
		p.click(`nav a[href^="#/` + view + `"]`)
		p.await(`document.querySelector('.view-` + view + ` :is(.diff, [data-event])')`)
		p.wantFitsPhone(view)
	}
}
