package dashboard_test

import (
	"net"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tsdlplatform/tsdl-platform/internal/harness"
	"github.com/tsdlplatform/tsdl-platform/internal/harness/platformtest"
)

const draftedModel = `<model name="m" period="50ms">
  <agent name="a" class="constant">
    <parameter name="value">41</parameter>
  </agent>
  <agent name="b" class="constant">
    <parameter name="value">51</parameter>
  </agent>
</model>`

// editOnNode applies a text as m.xml to a node of its own, and opens the Edit view.
func editOnNode(t *testing.T, text string) (*platformtest.Node, *page) {
	t.Helper()
	needBrowser(t)
	node := platformtest.New(t).StartNode("a", "--bootstrap")
	node.Client.Write("m.xml", text)
	node.Client.OK("apply", "m.xml")
	p := openDashboard(t, strings.TrimSpace(node.Client.OK("dashboard").Stdout))
	p.click(`nav a[href^="#/edit"]`)
	p.awaitText(".verdict", "Up to date")
	return node, p
}

// paste puts a text in place of the first occurrence of another in the editor.
func (p *page) paste(old, text string) {
	p.t.Helper()
	p.replace(old, "")
	p.do(chromedp.Func(insertText(text)))
}

func TestADraftIsNeverLost(t *testing.T) {
	t.Parallel()
	node, p := editOnNode(t, draftedModel)
	client := node.Client
	is := func(want float64) func(platformtest.Value) bool {
		return func(v platformtest.Value) bool { return v.Float() == want }
	}

	p.replace("41", "42")
	p.click(".revert")
	p.awaitSource(">41<")
	p.control("z")
	p.awaitSource(">42<")
	p.click(".revert")
	p.awaitText(".verdict", "Up to date")
	p.do(chromedp.Reload())
	p.click(".drafts")
	p.awaitText(".kept-draft", "reverted")
	p.screenshot("drafts")
	p.click(".kept-draft .link")
	p.awaitSource(">42<")
	p.do(chromedp.Reload())
	p.awaitText(".changes", "value: 41 → 42")

	client.Write("m.xml", strings.Replace(draftedModel, "51", "52", 1))
	client.OK("apply", "m.xml")
	p.click(".conflict .link")
	p.awaitText(".diff ins", ">52<")
	p.screenshot("conflict")
	p.click(".merge")
	p.awaitSource(">52<")
	p.await(`!document.querySelector('.conflict')`)

	client.OK("stop", "m")
	p.awaitText(".stopped", "not running")
	p.awaitText(".verdict", "2 added")
	p.click(".apply")
	client.AwaitStatus("the model", func(s platformtest.Status) bool { return len(s.Models) > 0 })
	client.AwaitValue("m/a", "value", is(42))
	client.AwaitValue("m/b", "value", is(52))
	p.awaitText("#model-chooser", "m")
	p.awaitText(".verdict", "Up to date")

	// A password outlasts a reload, but only in the tab.
	const password = "correct-horse"
	p.paste("</model>", `<agent name="out" class="mqtt.publish"><input name="a"/><parameter name="broker">`+platformtest.FreeAddress(t)+`</parameter>
<parameter name="topic">t</parameter><parameter name="user">u</parameter><parameter name="password">`+password+`</parameter></agent></model>`)
	p.do(chromedp.Reload())
	p.awaitSource(password)
	stored := `JSON.stringify([{...localStorage}, {...sessionStorage}])`
	if lasting := eval[string](p, `JSON.stringify({...localStorage})`); strings.Contains(lasting, password) || !strings.Contains(lasting, "mqtt.publish") {
		t.Errorf("the lasting storage has %s", lasting)
	}
	p.click(".log-out")
	p.awaitFocus("#token")
	if all := eval[string](p, stored); strings.Contains(all, password) {
		t.Errorf("after logging out, the browser has %s", all)
	}
	p.fill("#token", strings.TrimSpace(client.OK("token").Stdout)+kb.Enter)
	p.awaitText(".edit-alerts", "Type them again")
	p.awaitText(".verdict", "1 mistake")
	p.click(block("out") + " strong")
	p.fill(formField("parameter password"), password)
	p.control(kb.Enter)

	// The text comes back masked, and can be applied so.
	p.awaitSource("(hidden:")
	p.awaitText(".verdict", "Up to date")
	p.await(`!` + stored + `.includes('` + password + `')`)
	p.replace("42", "43")
	p.control(kb.Enter)
	client.AwaitValue("m/a", "value", is(43))
	p.click(`[data-mode="try"]`)
	p.awaitText(".try-state", "of virtual time")
}

func TestApplyTellsWhatItDoes(t *testing.T) {
	t.Parallel()
	node, p := editOnNode(t, draftedModel)

	// While the node has not answered, the draft cannot be reverted.
	p.replace("41", "42")
	p.awaitText(".verdict", "1 changed")
	eval[bool](p, `(plain => (window.fetch = (path, options) => path !== '/v1/models' ? plain(path, options)
		: new Promise(resolve => window.goOn = () => (window.fetch = plain, resolve(plain(path, options)))), true))(fetch.bind(window))`)
	p.click(".apply")
	p.awaitText(".verdict", "Applying…")
	p.click(".revert")
	p.await(`document.querySelector('.revert').ariaDisabled === 'true'`)
	p.awaitSource(">42<")
	eval[bool](p, "goOn(), true")
	p.awaitText(".verdict", "Up to date")
	node.Client.AwaitValue("m/a", "value", func(v platformtest.Value) bool { return v.Float() == 42 })

	// A socket passes the checks of a file, and cannot be opened as one.
	socket, err := net.Listen("unix", node.Client.Path("socket"))
	harness.Must(t, err)
	defer socket.Close()
	p.paste("</model>", `<agent name="log" class="csv.write"><input name="a"/><parameter name="path">socket</parameter></agent></model>`)
	p.control(kb.Enter)
	p.awaitText(".failure", "The text has been applied")
	p.awaitText(".failure", `agent "log" failed to start`)
	p.await(`!document.querySelector('.conflict') && !document.querySelector('.verdict').textContent.includes('…')`)
	p.screenshot("failed-start")
}
