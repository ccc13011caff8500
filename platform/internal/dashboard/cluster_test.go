package dashboard_test

import (
	"strings"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/internal/harness/platformtest"
)

func TestCluster(t *testing.T) {
	needBrowser(t)
	shell := platformtest.New(t)
	a := shell.StartNode("a", "--bootstrap", "--label", "zone=<img src=x>")
	b := shell.StartNode("b", "--join", a.Bind)
	a.Client.AwaitNodes(2, 1)
	shell.Write("m.xml", `<model name="m"><agent name="clock" class="expr" period="100ms"><parameter name="value">t</parameter></agent>
	  <agent name="meter" class="http.poll" container="b">
	    <parameter name="url">http://`+platformtest.FreeAddress(t)+`</parameter><parameter name="type">float</parameter>
	  </agent>
	</model>`)
	a.Client.OK("apply", "m.xml")
	from, to := "a", "b"
	if a.Client.Status().Agent("m/clock").Node == to {
		from, to = to, from
	}

	p := openDashboard(t, strings.TrimSpace(a.Client.OK("dashboard").Stdout))
	p.click(`a[href^="#/cluster"]`)
	p.awaitText(`[aria-label="Node a"] header`, "leader")
	p.awaitText(`[aria-label="Node a"] .badge`, "zone=<img src=x>")
	p.awaitText(`[aria-label="Node `+from+`"] .resident`, "clock")
	p.awaitText(".cluster-warnings", a.Client.Status().Warnings[0])
	p.await(`document.querySelector('[aria-label="Node b"] [role=meter]')`)
	p.await(`/[1-9]/.test(document.querySelector('.trail[aria-label^="a to b"] text')?.textContent)`)

	// Polling keeps the focus.
	eval[bool](p, `document.querySelector('[data-agent=clock]').focus(), window.seen = document.querySelector('.meters').textContent, true`)
	p.await(`document.querySelector('.meters').textContent !== seen`)
	p.press("\r")
	p.awaitText("aside", "clock")

	a.Client.OK("move", "m/clock", to)
	p.awaitText(`[aria-label="Node `+to+`"] .resident`, "clock")
	reason := a.Client.Status().Agent("m/clock").Reason
	if reason == "" {
		t.Fatal("the move has no reason")
	}
	p.awaitText(".moves tr", "m/clock"+from+" → "+to+reason)

	p.awaitText(`[aria-label="Node b"] .resident.warn`, "meter outage")
	b.Kill()
	p.awaitText(`[aria-label="Node b"] .resident.error`, "meter unreachable")
	p.awaitElement(`[aria-label="Node b"] header .badge.error`)
	p.awaitText(".cluster-summary .badge.error", "unreachable")
	p.screenshot("cluster")
}
