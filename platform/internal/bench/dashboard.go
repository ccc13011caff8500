package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/tsdlplatform/tsdl-platform/internal/harness/platformtest"
	"github.com/tsdlplatform/tsdl-platform/storage/history"
)

// These are true once a screen has its picture. The day's trend must have its spike at the top, and its line across the bottom.
const (
	graphDrawn = `[...document.querySelectorAll('.box')].some(box => box.textContent.includes(' running'))`
	trendDrawn = `(canvas => canvas?.width > 300 && [[8, 4, 1], [canvas.height - 40, 36, canvas.width / 2]].every(([top, height, least]) =>
		canvas.getContext('2d').getImageData(0, top, canvas.width, height).data.filter((red, i, data) => i % 4 === 0 && data[i + 3] > 60 && data[i + 2] - red > 100).length >= least
	))(document.querySelector('.lane canvas'))`
	keysDrawn = `document.querySelector('.key-count')?.textContent.startsWith('10 of')`
)

// dashboard opens each screen in Chromium, on the workload "ticks" with a fleet and a day of history.
func dashboard(b *bench) error {
	if _, err := exec.LookPath("chromium"); err != nil {
		b.note("Left out, because chromium is not on the PATH.")
		return nil
	}
	keys, dwell := sized(b, 100_000, 1000), sized(b, 5*time.Second, time.Second)
	run, err := servePlant(b, keys)
	if err != nil {
		return err
	}
	link, err := b.client("dashboard")
	if err != nil {
		return err
	}
	browser, stop, err := platformtest.StartBrowser()
	defer stop()
	if err != nil {
		return err
	}
	page, cancel := context.WithTimeout(browser, 3*time.Minute)
	defer cancel()
	if err := errors.Join(chromedp.Do(page, chromedp.EmulateViewport(1440, 860)), b.sleep(dwell)); err != nil {
		return err
	}
	before, err := b.status()
	if err != nil {
		return err
	}
	if err := chromedp.Do(page, chromedp.Navigate(strings.TrimSpace(link))); err != nil {
		return err
	}
	for _, screen := range []struct {
		route, drawn, measure string
		limit                 float64
	}{
		{"", graphDrawn, "the first picture of 1,000 agents, from opening the link", 1000},
		{"signals?model=m&signal=sensor/value&span=1d", trendDrawn, "a day's trend at 1 Hz", 500},
		{"fleets?model=m&agent=warm&where=active", keysDrawn, fmt.Sprintf("the 10 of %s keys that are in alarm", grouped(keys)), 0},
		{"operate?model=m", `document.querySelectorAll('.alarm').length === 10`, "Operate, with those alarms", 0},
		{"signals?model=m&signal=fast/value&span=10s", `parseFloat(document.querySelector('.readout')?.textContent) > 0`, "a live signal at 1 kHz", 0},
	} {
		ms, err := timeScreen(page, screen.route, screen.drawn)
		if err != nil {
			return fmt.Errorf("%s: %w", screen.measure, err)
		}
		r := millisRow(screen.measure, ms, screen.limit)
		if screen.limit == 0 {
			r.target, r.met = "", ""
		}
		b.report(r)
		if err := b.sleep(dwell); err != nil {
			return err
		}
	}
	after, err := b.status()
	if err != nil {
		return err
	}
	missedBefore, _ := tally(before.Models[0].Agents).slips()
	missed, _ := tally(after.Models[0].Agents).slips()
	b.report(
		row{measure: "missed ticks of all agents meanwhile", figure: grouped(missed - missedBefore), target: "0", met: met(missed == missedBefore)},
		row{measure: "p99 lateness at 1 ms, over the whole run", figure: micros(float64(tally(after.Models[0].Agents).agent("fast").Lateness.P99))},
	)
	return run.stop()
}

// timeScreen goes to a route, and returns the milliseconds until the frame in which an expression is true. Without a
// route, they count from when the page was opened.
func timeScreen(page context.Context, route, drawn string) (float64, error) {
	return chromedp.Run(page, chromedp.Evaluate[float64](fmt.Sprintf(`(async route => {
		const began = route ? performance.now() : 0;
		if (route) location.hash = '#/' + route;
		do await new Promise(requestAnimationFrame); while (!(%s));
		await new Promise(requestAnimationFrame);
		return performance.now() - began;
	})(%q)`, drawn, route), chromedp.EvalAwaitPromise))
}

// servePlant starts the run, and returns once it has all its keys. Ten of them are in alarm.
func servePlant(b *bench, keys int) (*process, error) {
	a, err := newArchive(b, "data", 24*time.Hour)
	if err == nil {
		err = a.extend([]history.Subject{sensor}, 24*time.Hour-time.Minute, time.Second, time.Minute)
	}
	if err != nil {
		return nil, err
	}
	readings := make([]string, keys)
	for i := range readings {
		readings[i] = fmt.Sprintf(`{"id":"f%d","open":%v}`, i, i%(keys/10) == 0)
	}
	fridges := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, "[%s]", strings.Join(readings, ",")) }))
	defer fridges.Close()
	err = b.write("model.xml", model(sensor.Model,
		chainOf(crowd, exprStage, slowPeriod, slowPeriod), agent("fast", "expr", fastPeriod, parameter("value", "t")),
		agent(sensor.Agent, "expr", time.Second, parameter("value", "70.5")),
		agent("fridges", "http.poll", 0, parameter("url", fridges.URL), parameter("every", "1h"), parameter("each", "@this"), parameter("fields", "id:string open:bool")),
		`<agent name="warm" class="alarm" key="id">`+input("fridges", "id", "id")+input("fridges", "open", "x")+`</agent>`))
	if err != nil {
		return nil, err
	}
	run, err := b.platform(nil, "run", "model.xml", "--data-dir", filepath.Join("data", "n1"))
	if err != nil {
		return nil, err
	}
	return run, b.await(run, func() error {
		status, err := b.status()
		if err == nil && (len(status.Models) == 0 || tally(status.Models[0].Agents).agent("warm").Keys != uint64(keys)) {
			err = errors.New("the fleet lacks some of its keys")
		}
		return err
	})
}
