package dashboard_test

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tsdlplatform/tsdl-platform/internal/harness/platformtest"
)

var (
	//go:embed testdata/splices.js
	spliceCases string
	//go:embed testdata/examples.js
	exampleEdits string
)

// openDraft is an expression for the draft in the Edit view.
const openDraft = `import('/assets/views/edit/store.js').then(store => store.byId(new URLSearchParams(location.hash.split('?')[1]).get('draft')))`

// editOnEmptyNode starts a node without a model, and opens its Edit view.
func editOnEmptyNode(t *testing.T) (*platformtest.Shell, *page) {
	t.Helper()
	needBrowser(t)
	node := platformtest.New(t).StartNode("a", "--bootstrap")
	p := openDashboard(t, strings.TrimSpace(node.Client.OK("dashboard").Stdout))
	p.click(`nav a[href^="#/edit"]`)
	p.awaitText(".start-page", "No model is running")
	return node.Client, p
}

func block(id string) string { return fmt.Sprintf(`[data-block=%q]`, id) }

func outlet(id, name string) string { return fmt.Sprintf(`%s [data-outlet=%q]`, block(id), name) }

func inlet(id string, n int) string { return fmt.Sprintf(`%s [data-inlet="%d"]`, block(id), n) }

func formField(key string) string { return fmt.Sprintf(`[data-key=%q]`, key) }

// spot waits for an element, and returns a point in it, given in shares of its size.
func (p *page) spot(selector string, right, down float64) [2]float64 {
	p.t.Helper()
	p.await(fmt.Sprintf("document.querySelector(%q)?.checkVisibility()", selector))
	// The sheet moves in the frame after a form has opened.
	eval[bool](p, `new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done(true))))`)
	return eval[[2]float64](p, fmt.Sprintf(`(e => {
		e.scrollIntoViewIfNeeded();
		const box = e.getBoundingClientRect();
		return [box.x + box.width * %v, box.y + box.height * %v];
	})(document.querySelector(%q))`, right, down, selector))
}

// dragMouse drags from the middle of an element to a point.
func (p *page) dragMouse(selector string, to [2]float64) {
	p.t.Helper()
	from := p.spot(selector, 0.5, 0.5)
	p.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMousePressed, from[0], from[1], chromedp.ButtonLeft, chromedp.ClickCount(1)),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, to[0], to[1], chromedp.ButtonLeft),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMouseReleased, to[0], to[1], chromedp.ButtonLeft, chromedp.ClickCount(1)))
}

// swipe puts a finger down at the first point, and lifts it at the last. With one point, that is a tap.
func (p *page) swipe(points ...[2]float64) {
	p.t.Helper()
	events := []input.DispatchTouchEventParams{}
	for _, at := range points {
		events = append(events, input.DispatchTouchEventParams{Type: input.DispatchTouchEventTypeTouchMove, TouchPoints: []*input.TouchPoint{{X: at[0], Y: at[1]}}})
	}
	events[0].Type = input.DispatchTouchEventTypeTouchStart
	for _, event := range append(events, input.DispatchTouchEventParams{Type: input.DispatchTouchEventTypeTouchEnd, TouchPoints: []*input.TouchPoint{}}) {
		if len(points) > 1 && event.Type == input.DispatchTouchEventTypeTouchEnd {
			time.Sleep(150 * time.Millisecond) // a finger that lifts while it moves is a fling, which the next tap would only stop
		}
		p.do(chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
			_, err := chromedp.Call(ctx, input.DispatchTouchEvent, event)
			return err
		}))
	}
}

// hit presses a key as a keyboard does, and unlike press: it types nothing if the page takes the key for a command.
func (p *page) hit(key rune) {
	p.t.Helper()
	known := kb.Keys[key]
	for _, kind := range []input.DispatchKeyEventType{input.DispatchKeyEventTypeKeyDown, input.DispatchKeyEventTypeKeyUp} {
		p.do(chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
			_, err := chromedp.Call(ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: kind, Key: known.Key, Code: known.Code, Text: known.Text, WindowsVirtualKeyCode: known.Windows})
			return err
		}))
	}
}

// choose takes the first of what a search finds in the list that is open.
func (p *page) choose(search string) {
	p.t.Helper()
	p.awaitFocus(".picker input")
	p.press(search)
	p.hit('\r')
}

// control presses a key with Ctrl.
func (p *page) control(key string) {
	p.t.Helper()
	p.do(chromedp.KeyEvent(key, chromedp.KeyModifiers(chromedp.ModifierCtrl)))
}

// awaitSource waits until the text in the editor has a part.
func (p *page) awaitSource(part string) {
	p.t.Helper()
	p.await(fmt.Sprintf(`document.querySelector('.code textarea')?.value.includes(%q)`, part))
}

// awaitWiresOf waits until the diagram has just the wires that the API describes.
func (p *page) awaitWiresOf(model string) {
	p.t.Helper()
	wires := eval[[]string](p, fmt.Sprintf(`import('/assets/api.js').then(api => api.get('/v1/models/%s'))
		.then(({agents}) => agents.flatMap(({name, inputs}) => inputs.map(input => input.agent + ' ' + name)).sort())`, model))
	p.await(fmt.Sprintf(`[...document.querySelectorAll('g.wire')].map(({dataset}) => dataset.from + ' ' + dataset.to).sort().join() === %q`, strings.Join(wires, ",")))
}

func TestBuildAModel(t *testing.T) {
	t.Parallel()
	client, p := editOnEmptyNode(t)
	p.screenshot("start")
	p.click(`[data-template="untitled"]`)
	p.fill(formField("model name"), "plant"+kb.Enter)

	// With the mouse. The constant lacks its value, and can be wired all the same.
	p.dragMouse(`[data-part="constant"]`, p.spot(".diagram", 0.2, 0.4))
	p.fill(formField("agent period"), "20ms"+kb.Enter)
	p.dragMouse(`[data-part="ewma"]`, p.spot(".diagram", 0.5, 0.4))
	p.awaitText(".verdict", "2 mistakes")
	p.dragMouse(outlet("constant", "value"), p.spot(inlet("ewma", 0), 0.5, 0.5))
	p.awaitSource("<agent name=\"ewma\" class=\"ewma\">\n    <input name=\"constant\"/>\n  </agent>")
	p.awaitText(".verdict", "1 mistake")
	p.click(block("constant") + ".wrong strong")
	p.awaitText(".inspector .callout", "value")
	p.screenshot("build-mistake")
	p.fill(formField("parameter value"), "2")

	// With the keyboard alone.
	p.press(kb.Escape)
	p.hit('a')
	p.screenshot("build-picker")
	p.choose("total")
	p.await(`document.querySelector('[data-block="total"][aria-current]') && document.activeElement.closest('.diagram')`)
	p.hit('\r')
	p.press("sum" + kb.Enter)
	p.await(`document.querySelector('[data-block="sum"][aria-current]')`)
	p.hit('\t')
	p.hit('\r')
	p.choose("ewma")
	p.awaitText(".verdict", "3 added")

	// The sum of 2 over ten seconds is plotted, and nothing runs.
	p.click(`[data-mode="try"]`)
	p.awaitText(".try-state", "1 min")
	p.fill(formField("try for"), "9999d"+kb.Enter)
	p.awaitText(".try-run", "Cancel")
	p.click(".try-run")
	p.awaitText(".try-state", "Cancelled")
	p.fill(formField("try for"), "10s"+kb.Enter)
	p.awaitText(".try-state", "10 s of virtual time")
	p.await(`[...document.querySelectorAll('.try-result .legend-entry')].some(e => /^sum\.value\s*(20|19\.9999|20\.0000)/.test(e.textContent))`)
	p.screenshot("build-try")
	if models := client.Status().Models; len(models) > 0 {
		t.Fatalf("a try has started %v", models)
	}
	p.click(`[data-mode="both"]`)
	p.click(".apply")
	p.awaitText(".verdict", "Up to date")
	p.awaitText("#model-chooser", "plant")
	p.awaitWiresOf("plant")

	// The diagram follows the text, and one history holds both.
	p.paste("</model>", `<agent name="twice" class="expr"><input name="sum" attribute="value"/><parameter name="value">2 * sum</parameter></agent></model>`)
	p.click(block("sum") + " strong")
	p.fill(formField("name"), "litres"+kb.Enter)
	p.awaitSource(`<agent name="litres" class="total" was="sum">`)
	p.awaitSource("2 * litres")
	p.click(block("ewma") + " strong")
	p.press(kb.Delete)
	p.await(`!document.querySelector('[data-block="ewma"]') && !document.querySelector('.code textarea').value.includes('ewma')`)
	p.control("z")
	p.control("z")
	p.awaitSource("2 * sum")
	p.control("y")
	before := client.AwaitValue("plant/sum", "value", func(v platformtest.Value) bool { return v.Float() > 1 }).Float()
	p.control(kb.Enter)
	p.awaitText(".notice", "1 renamed")
	if after := client.Get("plant/litres")["value"].Float(); after < before {
		t.Errorf("the sum was %v, and is %v after its rename", before, after)
	}
	p.awaitText(".verdict", "Up to date")
	p.awaitWiresOf("plant")

	// With a finger, on a phone.
	p.do(chromedp.EmulateViewport(375, 740, chromedp.EmulateTouch))
	eval[bool](p, `document.querySelectorAll('.notice button').forEach(button => button.click()), true`)
	p.click(`[data-mode="diagram"]`)
	p.swipe(p.spot(".graph-tools .add", 0.5, 0.5))
	p.swipe(p.spot(`[data-label="lowpass"]`, 0.5, 0.5))
	p.awaitText(".inspector h2", "lowpass")
	p.click(`.inspector [aria-label="Close"]`)
	p.click(".tidy")
	p.swipe(p.spot(outlet("twice", "value"), 0.5, 0.5), p.spot(".diagram", 0.5, 0.1), p.spot(inlet("lowpass", 0), 0.5, 0.5))
	p.await(`document.querySelector('g.wire[data-from="twice"][data-to="lowpass"]')`)
	p.swipe(p.spot(outlet("constant", "value"), 0.5, 0.5))
	p.awaitElement(".outlet.armed")
	p.swipe(p.spot(inlet("lowpass", 0), 0.5, 0.5))
	p.awaitElement(`g.wire[data-from="constant"][data-to="lowpass"]`)
	for _, mode := range []string{"diagram", "text", "try", "details"} {
		p.click(`.modes [data-mode="` + mode + `"]`)
		p.wantFitsPhone("build-" + mode)
	}
}

func TestEditsOfExamples(t *testing.T) {
	t.Parallel()
	client, p := editOnEmptyNode(t)
	for _, fault := range eval[[]string](p, spliceCases) {
		t.Error(fault)
	}
	const templates = `import('/assets/views/edit/templates.js')`
	for _, text := range eval[[]string](p, templates+`.then(({templates, modelText}) => templates.map(({name, body}) => modelText(name, body)))`) {
		client.Write("template.xml", text)
		client.OK("validate", "template.xml")
	}
	models, _ := filepath.Glob(filepath.Join(platformtest.Root(t), "examples", "*", "model.xml"))
	if len(models) == 0 {
		t.Fatal("there are no examples")
	}
	for i, model := range models {
		name := filepath.Base(filepath.Dir(model))
		files, _ := filepath.Glob(filepath.Join(filepath.Dir(model), "*.xml"))
		files = slices.DeleteFunc(files, func(path string) bool { return filepath.Base(path) == "day.xml" }) // another model, which includes this one
		if i > 0 {
			p.click(".drafts")
		}
		p.await(`document.querySelector('.start input[type=file]')`)
		p.do(chromedp.SetUploadFiles(chromedp.CSS(".start input[type=file]"), files))
		p.awaitText(".inspector h2", name)
		original, err := os.ReadFile(model)
		if err != nil {
			t.Fatal(err)
		}
		content := func() string {
			return eval[string](p, openDraft+`.then(draft => new TextDecoder().decode(Uint8Array.fromBase64(draft.content('model.xml'))))`)
		}
		if name == "station" {
			tryStation(p)
		}
		p.await(`!document.querySelector('.verdict').textContent.includes('…')`) // the check may move the blocks
		p.click(".block strong")
		if p.press(kb.Delete); content() == string(original) {
			t.Errorf("%s: Delete has changed nothing", name)
		}
		if p.control("z"); content() != string(original) {
			t.Errorf("%s: after an edit and its undo, the text is\n%s", name, content())
		}
		for _, fault := range eval[[]string](p, exampleEdits) {
			t.Errorf("%s: %s", name, fault)
		}
	}
}

// tryStation edits a component in an included file, and gives values to a stub.
func tryStation(p *page) {
	p.awaitText(".verdict", "added")
	p.screenshot("build-station")
	p.click(block("pump{item}") + " [data-open]")
	p.click(block("hours") + " strong")
	p.fill(formField("parameter per"), "1m")
	p.awaitText(`[role=tab][aria-selected="true"]`, "pump.xml")
	p.awaitSource(`<parameter name="per">1m</parameter>`)
	p.screenshot("build-component")
	p.click(`[aria-label^="Close the component"]`)

	p.click(`[data-mode="try"]`)
	p.awaitText(".try-notes", "level, pump1.drive")
	p.fill(formField("give level.value"), "1; 3.2 at 10s"+kb.Enter)
	p.await(`[...document.querySelectorAll('.try-result .legend-entry')].some(e => /^demand\.state\s*two/.test(e.textContent))`)
	p.screenshot("build-station-try")
	p.click(`[data-mode="both"]`)
}

// insertText has the browser insert a text at the caret, as when it is pasted.
func insertText(text string) func(context.Context, *chromedp.Target) error {
	return func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, input.InsertText, input.InsertTextParams{Text: text})
		return err
	}
}
