//go:build unix

package dashboard_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/tsdlplatform/tsdl-platform/internal/harness/platformtest"
)

func TestANodeThatHangsAndThenEnds(t *testing.T) {
	t.Parallel()
	shell := platformtest.New(t)
	run, link := runModel(t, shell, `<model name="m"><agent name="target" class="setpoint"><parameter name="value">9</parameter></agent></model>`)
	p := openDashboard(t, link)
	p.visit("#/operate?model=m")
	p.awaitText(".reading-value", "9")
	p.visit("#/signals?model=m&signal=target/value&span=1m")
	p.awaitText(".readout", "9")
	p.awaitText(".scope .badge", "Live")
	p.await(drawnLine + ".at(-3) !== null")

	run.Signal(syscall.SIGSTOP)
	p.awaitElement(".banner:not(:empty)")
	p.awaitText(".scope .badge", "No answer")
	p.awaitText(".readout", "–")
	p.await(`(line => line.slice(-20).every(y => y === null) && line.some(y => y !== null))(` + drawnLine + `)`)
	p.screenshot("hanging")
	p.click(`a[href^="#/operate"]`)
	p.fill(".setpoint input", "20"+kb.Enter)
	p.awaitText(".outcome.error", "Not sent")

	run.Signal(syscall.SIGCONT)
	p.awaitElement(".banner:empty")
	p.awaitText(".reading-value", "9")
	p.press(kb.Enter)
	p.awaitText(".reading-value", "20")

	// Where the history has a gap between two watched samples, so has the line. The CSV keeps its rows in order.
	got := eval[string](p, `Promise.all(['line', 'series', 'csv'].map(name => import('/assets/charts/' + name + '.js'))).then(([{Line}, {blankAt}, {toCSV}]) => {
		const line = new Line({attribute: 'x'}, {name: 'a', recorded: true}, 'float');
		for (const value of [1, 2, 3, 13]) line.take({time: '1970-01-01T00:00:' + String(value).padStart(2, '0') + '.0005Z', value, quality: 'good'}, 0);
		for (let again = 0; again < 2; again++) line.setPast([blankAt(0, 'cleared'), blankAt(2900, 'gap'), blankAt(13000.5, 'cleared')], 14000, true);
		line.series.known = 14000; // an answer without the agent's node takes nothing away
		line.extend(line.withKnown([blankAt(2000, 'cleared'), blankAt(2000, 'gap')]));
		return toCSV([line], 2500, 13900).text();
	})`)
	want := "time,a.x,notes\n02.500000000Z,2,\n03.000500000Z,3,\n03.000501000Z,,a.x not recorded\n13.000500000Z,13,\n"
	if got = strings.NewReplacer("1970-01-01T00:00:", "", "\r", "").Replace(got); got != want {
		t.Errorf("around a gap, the line is\n%s", got)
	}

	run.Stop()
	p.awaitText(".banner", "The run has ended")
	asked := len(p.requested())
	platformtest.Eventually(t, "two more tries", func() bool { return len(p.requested()) >= asked+2 })
	p.awaitText(".banner", "The run has ended")
}
