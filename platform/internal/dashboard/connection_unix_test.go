//go:build unix

package dashboard_test

import (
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

	run.Stop()
	p.awaitText(".banner", "The run has ended")
	asked := len(p.requested())
	platformtest.Eventually(t, "two more tries", func() bool { return len(p.requested()) >= asked+2 })
	p.awaitText(".banner", "The run has ended")
}
