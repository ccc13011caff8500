package dashboard_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tsdlplatform/tsdl-platform/internal/harness/platformtest"
)

const plantModel = `<model name="m">
  <component name="tank">
    <argument name="PRIORITY"/>
    <port name="limit"/>
    <agent name="level" class="constant"><parameter name="value">2.5</parameter></agent>
    <agent name="high" class="expr"><input name="level"/><input name="limit"/><parameter name="value">level > limit</parameter></agent>
    <agent name="overflow" class="alarm">
      <input name="high"/><parameter name="text">&lt;b>Too full</parameter><parameter name="priority">{PRIORITY}</parameter>
    </agent>
  </component>
  <agent name="limit" class="setpoint">
    <parameter name="value">3</parameter><parameter name="min">0.5</parameter><parameter name="max">3.5</parameter><parameter name="unit">m</parameter>
  </agent>
  <agent name="reset" class="button"><parameter name="pulse">10ms</parameter></agent>
  <agent name="presses" class="expr">
    <input name="reset"/><input name="presses" as="n"/><parameter name="value">reset ? n + 1 : n</parameter>
  </agent>
  <use component="tank" name="east"><argument name="PRIORITY">3</argument><input name="limit" as="limit"/></use>
  <use component="tank" name="west"><argument name="PRIORITY">1</argument><input name="limit" as="limit"/></use>
</model>`

// doubleClick clicks an element, waits until an expression is truthy, and then gives it the second click of a double one.
func (p *page) doubleClick(selector, between string) {
	p.t.Helper()
	p.click(selector)
	p.await(between)
	at := eval[[2]float64](p, fmt.Sprintf(`(box => [box.x + box.width / 2, box.y + box.height / 2])(document.querySelector(%q).getBoundingClientRect())`, selector))
	p.do(chromedp.MouseClickXY(at[0], at[1], chromedp.ClickCount(2)))
	p.awaitElement(selector + ":not([aria-busy])")
}

// awaitAlarms waits until the node has these alarms, as "AGENT STATE" and in this order, and the page lists the same.
func (p *page) awaitAlarms(shell *platformtest.Shell, want ...string) {
	p.t.Helper()
	platformtest.Eventually(p.t, fmt.Sprint("the alarms ", want), func() bool {
		var alarms []struct{ Agent, State string }
		if err := json.Unmarshal([]byte(shell.OK("alarms", "m", "--json").Stdout), &alarms); err != nil {
			p.t.Fatal(err)
		}
		return slices.EqualFunc(alarms, want, func(a struct{ Agent, State string }, want string) bool { return a.Agent+" "+a.State == want })
	})
	listed, _ := json.Marshal(append([]string{}, want...))
	p.await(fmt.Sprintf(`String([...document.querySelectorAll('.alarm')].map(row => row.dataset.alarm + ' ' + row.classList[2])) === String(%s)`, listed))
}

// wantFitsPhone checks that nothing in the view reaches beyond a phone's screen, unless it scrolls sideways on purpose.
func (p *page) wantFitsPhone(name string) {
	p.t.Helper()
	p.do(chromedp.EmulateViewport(375, 740))
	p.await(`[...document.querySelectorAll('.workspace :is(button, a, input, select, canvas)')]
		.every(e => !e.checkVisibility() || e.closest('.key-scroller, .fleet-list, .graph') || e.getBoundingClientRect().right <= 375)`)
	p.screenshot(name + "-phone")
}

func TestOperate(t *testing.T) {
	t.Parallel()
	const limit, west = `[data-signal="limit.value"] `, `[data-alarm="west.overflow"] `
	shell := platformtest.New(t)
	_, link := runModel(t, shell, plantModel)
	p := openDashboard(t, link)
	p.click(`a[href^="#/operate"]`)
	p.awaitText(`[aria-label=east] [data-signal="east.level.value"]`, "2.5")
	p.awaitText(".alarm-none:not([hidden])", "No alarms")

	p.fill(limit+"input", "9"+kb.Enter)
	p.awaitText(limit+".outcome.error", "at most 3.5 m")

	// A change from elsewhere leaves the typing alone.
	p.fill(limit+"input", "2,")
	shell.OK("set", "m/limit", "value=3.25")
	p.awaitText(limit+".reading-value", "3.25 m")
	p.awaitElement(limit + ".badge.set")
	p.press("25" + kb.Enter)
	p.awaitText(limit+".outcome.done", "Set to 2.25")
	shell.AwaitValue("m/limit", "value", func(v platformtest.Value) bool { return v.Float() == 2.25 })
	p.awaitAlarms(shell, "west.overflow unacknowledged", "east.overflow unacknowledged")
	p.awaitText(west, "<b>Too full")
	p.awaitText(`[data-signal="west.overflow.state"]`, "unacknowledged")
	p.screenshot("operate")

	// The button of an earlier occurrence does not acknowledge a later one.
	eval[bool](p, fmt.Sprintf("window.seen = document.querySelector(%q), true", west+"button"))
	shell.OK("set", "m/limit", "value=3")
	p.awaitAlarms(shell, "west.overflow returned", "east.overflow returned")
	shell.OK("set", "m/limit", "value=2")
	p.awaitAlarms(shell, "west.overflow unacknowledged", "east.overflow unacknowledged")
	eval[bool](p, "seen.click(), true")
	p.awaitText(".alarms .outcome.error", "stays unacknowledged")

	p.doubleClick(`[aria-label="Press reset"]`, `document.querySelector('[data-signal="reset.value"] .outcome.done')`)
	p.wantFitsPhone("operate")
	p.click("button[data-page=alarms]")
	p.wantFitsPhone("alarms")
	p.click(west + "button")
	p.awaitAlarms(shell, "west.overflow acknowledged", "east.overflow unacknowledged")
	p.click(west + "[aria-expanded]")
	p.click(west + ".shelvings button")
	p.awaitAlarms(shell, "east.overflow unacknowledged", "west.overflow shelved")
	if presses := shell.Get("m/presses")["value"].Float(); presses != 1 {
		t.Errorf("a double click has pressed the button %v times", presses)
	}

	p.do(chromedp.EmulateViewport(1440, 860))
	shell.OK("force", "m/east.level", "value=1")
	p.awaitElement(`[data-signal="east.level.value"] .badge.forced`)
	for _, c := range [][2]string{{"model", ".box"}, {"signals", ".signal-row"}, {"cluster", ".resident"}, {"operate", ".overrides li"}} {
		p.click(`a[href^="#/` + c[0] + `"]`)
		p.awaitText(c[1]+":has(.badge.forced)", "east.level")
		p.awaitText(c[1]+":has(.badge.set)", "limit")
	}
	for range 2 {
		p.awaitElement(".overrides li button:not([aria-busy])")
		rows := eval[int](p, "document.querySelectorAll('.overrides li').length")
		p.click(".overrides li button")
		p.await(fmt.Sprint("document.querySelectorAll('.overrides li').length < ", rows))
	}
	if m := shell.Status().Models[0]; len(m.Forces)+len(m.Settings) > 0 {
		t.Errorf("after Release and Unset there are %v and %v", m.Forces, m.Settings)
	}
}
