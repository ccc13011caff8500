package dashboard_test

import (
	"fmt"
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

// editOnNode applies draftedModel as m.xml to a node of its own, and opens the Edit view.
func editOnNode(t *testing.T) (*platformtest.Node, *page) {
	t.Helper()
	needBrowser(t)
	node := platformtest.New(t).StartNode("a", "--bootstrap")
	node.Client.AwaitNodes(1, 1)
	node.Client.Write("m.xml", draftedModel)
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
	node, p := editOnNode(t)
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
	p.click(block("out") + " strong")
	const source = `.form-field:has([data-key="parameter password"]) .link`
	p.click(source)
	p.awaitText(source, "Type it here")
	p.click(source)
	p.awaitText(source, "Take it from a variable")
	p.awaitSource("(hidden:") // no variable was named, so it has stayed
	p.replace("42", "43")
	p.control(kb.Enter)
	client.AwaitValue("m/a", "value", is(43))
	p.click(`[data-mode="try"]`)
	p.awaitText(".try-state", "of virtual time")
}

// fillStorage leaves no room in localStorage or sessionStorage.
func (p *page) fillStorage(storage string) {
	p.t.Helper()
	eval[bool](p, `(storage => {
		for (let size = 1 << 22, n = 0; size >= 1;) try { storage.setItem('filler' + n++, 'x'.repeat(size)); } catch { size >>= 1; }
		return true;
	})(`+storage+`)`)
}

// awaitStored waits until each draft in a storage has one of the parts, and there are no others.
func (p *page) awaitStored(storage string, parts ...string) {
	p.t.Helper()
	p.await(fmt.Sprintf(`(texts => texts.length === %d && %q.split(' ').every(part => texts.some(text => text.includes(part))))(
		Object.entries(%s).filter(([key]) => key.startsWith('tsdl.draft.')).map(([, text]) => text))`, len(parts), strings.Join(parts, " "), storage))
}

func TestDraftsInTwoTabsAndFullStorage(t *testing.T) {
	t.Parallel()
	node, p := editOnNode(t)
	p.replace("41", "42")
	p.awaitStored("localStorage", ">42<")

	// Two tabs that both go on with a draft keep one each.
	other := openDashboard(t, strings.TrimSpace(node.Client.OK("dashboard").Stdout))
	other.click(`nav a[href^="#/edit"]`)
	other.replace("42", "43")
	p.awaitStored("localStorage", ">43<")
	p.replace("42", "44")
	p.awaitStored("localStorage", ">43<", ">44<")

	// What is typed after the open draft was discarded is kept again.
	p.click(".drafts")
	p.click(`.kept-draft [aria-label^="Discard"]`)
	p.click(`.kept-draft [aria-label^="Discard"]`)
	p.press(kb.Escape)
	p.replace("43", "45")
	p.awaitStored("localStorage", ">45<")

	// Each storage serves while the other is full.
	other.fillStorage("sessionStorage")
	other.click(`[data-mode="text"]`)
	other.replace("43", "4600000000000000000")
	other.awaitStored("localStorage", ">45<", ">4600000000000000000<")
	other.replace("4600000000000000000", "4700000000000000000")
	other.awaitStored("localStorage", ">45<", ">4700000000000000000<")

	const long = "48.000000000000000000000000000000"
	p.fillStorage("localStorage")
	p.paste("45", long)
	p.awaitText(".edit-alerts", "no room")
	p.awaitStored("sessionStorage", long)
	eval[bool](p, `BeforeUnloadEvent.prototype.preventDefault = () => {}, true`) // as when the user agrees
	p.do(chromedp.Reload())
	p.awaitSource(long)
	p.awaitText(".edit-alerts", "no room")
	p.click(".revert")
	p.awaitText("dialog", "cannot be kept")
	p.screenshot("no-room")
	p.press(kb.Escape)
	p.awaitSource(long)

	// Once there is room, it is kept.
	p.click(".drafts")
	p.click(`.kept-draft:has(+ .kept-draft) [aria-label^="Discard"]`)
	p.click(`.kept-draft:has(+ .kept-draft) [aria-label^="Discard"]`)
	p.awaitStored("localStorage", long)
	p.await(`!document.querySelector('.edit-alerts').textContent`)
}

func TestApplyTellsWhatItDoes(t *testing.T) {
	t.Parallel()
	node, p := editOnNode(t)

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
