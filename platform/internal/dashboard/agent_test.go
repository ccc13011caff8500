package dashboard_test

import (
	"fmt"
	"html"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/tsdlplatform/tsdl-platform/internal/harness/platformtest"
	"github.com/tsdlplatform/tsdl-platform/managers"
)

func TestAgentPanelChangesAnAgent(t *testing.T) {
	t.Parallel()
	shell := platformtest.New(t)
	_, link := runModel(t, shell, loopModel)
	p := openDashboard(t, link)
	p.click(boxOf("room"))
	p.click(".agent-attributes button")
	p.awaitText("nav .count", "1")

	p.fill("#parameter-alpha", "7"+kb.Enter)
	p.awaitText("#parameter-alpha[aria-invalid=true] + #parameter-error", "alpha")
	p.screenshot("agent")

	// A change from elsewhere leaves the typing alone.
	p.fill("#parameter-alpha", "0.")
	shell.OK("set", "m/room", "alpha=0.3")
	p.awaitText(".toolbar", fmt.Sprint("version ", shell.Status().Models[0].Version))
	p.press("75" + kb.Enter)
	p.awaitText(".notice", "Set alpha of room")
	if model := eval[string](p, fetchText("/v1/models/m")); !strings.Contains(model, `"0.75"`) {
		t.Errorf("alpha is not 0.75 in %s", model)
	}
	shell.OK("set", "m/room", "alpha=0.4")
	p.await("document.querySelector('#parameter-alpha').value === '0.4'")
	p.awaitText(".parameter:has(#parameter-alpha) .setting", "Set by an operator. The file has ")
	p.click(`[aria-label="Unset alpha"]`)
	p.await("document.querySelector('#parameter-alpha').value !== '0.4' && !document.querySelector('.setting:not([hidden])')")
	if settings := shell.Status().Models[0].Settings; len(settings) > 0 {
		t.Errorf("after Unset there are the settings %v", settings)
	}

	// An emptied parameter is left out, whether the file has it or only a setting does.
	p.click(boxOf("reader"))
	p.await("document.querySelector('#parameter-alpha').value === '0.5'")
	p.fill("#parameter-alpha", kb.Backspace+kb.Enter)
	p.awaitText(".parameter:has(#parameter-alpha) .setting", "Left out by an operator. The file has 0.5.")
	if s := shell.Status().Models[0].Settings; len(s) != 1 || s[0].Parameter != "alpha" || s[0].Set != nil {
		t.Errorf("after alpha was emptied there are the settings %v", s)
	}
	p.click(`[aria-label="Unset alpha"]`)
	p.await("document.querySelector('#parameter-alpha').value === '0.5'")
	shell.OK("set", "m/wave", "amplitude=3")
	p.click(boxOf("wave"))
	p.await("document.querySelector('#parameter-amplitude')?.value === '3'")
	p.fill("#parameter-amplitude", kb.Backspace+kb.Enter)
	shell.AwaitStatus("the end of the setting", func(s platformtest.Status) bool {
		return !slices.ContainsFunc(s.Models[0].Settings, func(s managers.SettingStatus) bool { return s.Agent == "wave" })
	})

	p.click(boxOf("room"))
	for _, state := range []string{"holding", "running"} {
		p.doubleClick("#agent-hold", fmt.Sprintf("document.querySelector('#agent-state').textContent === %q && !document.querySelector('#agent-hold').ariaBusy", state))
		shell.AwaitAgent("m/room", state, func(a managers.AgentStatus) bool { return a.State == state })
		p.awaitText("#agent-state", state)
	}

	// On a phone, the panel gives way to the view that is chosen.
	p.wantFitsPhone("agent")
	p.click(`a[href^="#/operate"]`)
	p.awaitElement(".agent[hidden]")
}

// fetchText is an expression for the API's answer to the page.
func fetchText(address string) string {
	return fmt.Sprintf(`fetch(%q, {headers: {Authorization: 'Bearer ' + sessionStorage.getItem('tsdl.token')}}).then(r => r.text())`, address)
}

func TestAgentPanelShowsTextDigitsAndNoSecret(t *testing.T) {
	t.Parallel()
	const markup, secret = `<img id=injected src=x>`, "open-sesame-4711"
	shell := platformtest.New(t)
	shell.Env = append(shell.Env, "BROKER_PASSWORD="+secret)
	_, link := runModel(t, shell, `<model name="m">
	  <agent name="text" class="constant"><parameter name="value">`+html.EscapeString(markup)+`</parameter></agent>
	  <agent name="big" class="constant"><parameter name="value">9007199254740993</parameter></agent>
	  <agent name="smooth" class="ewma"><input name="big"/><parameter name="alpha">1</parameter></agent>
	  <agent name="out" class="mqtt.publish">
	    <input name="big"/>
	    <parameter name="broker">`+platformtest.FreeAddress(t)+`</parameter>
	    <parameter name="topic">t</parameter>
	    <parameter name="user">plant</parameter>
	    <parameter name="password" env="BROKER_PASSWORD"/>
	  </agent>
	  <agent name="in" class="mqtt.subscribe">
	    <parameter name="broker">`+platformtest.FreeAddress(t)+`</parameter>
	    <parameter name="topic">t</parameter>
	    <parameter name="user">plant</parameter>
	    <parameter name="password">`+secret+`</parameter>
	  </agent>
	</model>`)
	p := openDashboard(t, link)

	p.awaitText(boxOf("big"), "9007199254740993")
	p.click(boxOf("big"))
	p.awaitText(".agent-value", "9007199254740993")

	p.awaitText(boxOf("text"), markup)
	p.click(boxOf("text"))
	p.awaitText(".agent-value", markup)
	p.await(fmt.Sprintf("document.querySelector('#parameter-value').value === %q", markup))
	p.click(boxOf("smooth"))
	p.fill("#parameter-alpha", markup+kb.Enter)
	p.awaitText("#parameter-error", markup)
	if eval[bool](p, "document.querySelector('#injected') !== null") {
		t.Error("a text has become an element")
	}

	p.click(boxOf("out"))
	p.awaitText(".secret", "BROKER_PASSWORD")
	p.awaitText(".agent .callout", "Outage")
	p.screenshot("secret")
	p.click(boxOf("in"))
	p.await("document.querySelector('#parameter-password[type=password]')?.value === ''")
	p.fill("#parameter-password", secret+"2"+kb.Enter)
	p.awaitText(".notice", "Set password of in")
	p.await("document.querySelector('#parameter-password').value === ''")
	p.click(`a[href^="#/edit"]`)
	p.await("document.querySelector('textarea')?.value.includes('(hidden:in.password)')")
	seen := map[string]string{"the page": eval[string](p, "document.body.outerHTML + [...document.querySelectorAll('input')].map(e => e.value)")}
	for _, request := range p.requested() {
		if _, done := seen[request]; !done && strings.Contains(request, "/v1/") && !strings.HasSuffix(request, "/shutdown") {
			seen[request] = eval[string](p, fetchText(request))
		}
	}
	if !strings.Contains(seen[strings.Split(link, "#")[0]+"v1/models/m"], "BROKER_PASSWORD") {
		t.Error("the model's description is not among the answers")
	}
	for place, text := range seen {
		if strings.Contains(text, secret) {
			t.Errorf("the secret is in %s", place)
		}
	}
}

func TestAgentPanelShowsKeysAndTasks(t *testing.T) {
	t.Parallel()
	const inputs = `<input name="id" as="id"/><input name="id" as="n"/><parameter name="value">n * 100</parameter>`
	_, link := runModel(t, platformtest.New(t), `<model name="m">
	  <agent name="id" class="expr" period="20ms"><input name="id" as="n"/><parameter name="value">(n + 1) % 3</parameter></agent>
	  <agent name="keyed" class="expr" key="id">`+inputs+`</agent>
	  <agent name="sharded" class="expr" key="id" shards="2">`+inputs+`</agent>
	  <agent name="work" class="expr" mode="task">`+inputs+`</agent>
	</model>`)
	p := openDashboard(t, link)
	for agent, keys := range map[string]string{"keyed": "Keys3", "sharded": "on local, 2 keys"} {
		p.click(boxOf(agent))
		p.awaitText(".agent h2", agent)
		p.awaitText(".agent header", "keyed by id")
		p.awaitText(".agent-facts > :not([hidden])", keys)
		p.fill(".agent [type=search]", "<b>")
		p.awaitText(".agent .error-text", "<b>")
		p.await("document.querySelector('.agent-value').textContent === '–'")
		p.fill(".agent [type=search]", "2")
		p.awaitText(".agent-value", "200")
	}
	p.click(boxOf("work"))
	p.awaitText(".agent-facts > :not([hidden])", "0 with peers")
	p.awaitText(".agent-facts > :not([hidden])", " on local")
	p.awaitText(".agent-facts", "work#in")
	p.awaitText(".agent-inputs", "id.value")
}

func TestAgentPanelMovesAnAgent(t *testing.T) {
	t.Parallel()
	needBrowser(t)
	shell := platformtest.New(t)
	a := shell.StartNode("a", "--bootstrap")
	shell.StartNode("b", "--join", a.Bind)
	a.Client.AwaitStatus("two nodes", func(s platformtest.Status) bool { return s.Node("b").State == "alive" })
	shell.Write("m.xml", `<model name="m"><agent name="wave" class="sine" period="100ms"/><agent name="pinned" class="sine" period="1s" container="a"/></model>`)
	a.Client.OK("apply", "m.xml")
	other := map[string]string{"a": "b", "b": "a"}[a.Client.Status().Agent("m/wave").Node]
	p := openDashboard(t, strings.TrimSpace(a.Client.OK("dashboard").Stdout))
	p.click(boxOf("pinned"))
	p.await("document.querySelector('.agent header').textContent.includes('container a') && document.querySelector('#agent-hold') && !document.querySelector('#agent-move')")
	p.click(boxOf("wave"))
	p.click("#agent-move")
	p.awaitFocus("#agent-target")
	p.press(kb.Tab + kb.Enter)
	p.awaitText(".agent-controls", "on "+other)
	p.awaitText(".box-node", other)
}
