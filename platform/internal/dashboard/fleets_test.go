package dashboard_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tsdlplatform/tsdl-platform/internal/harness/platformtest"
)

// awaitKeys waits until the table shows the rows that `platform keys` prints with some flags.
func (p *page) awaitKeys(shell *platformtest.Shell, flags ...string) {
	p.t.Helper()
	want := strings.Join(strings.Fields(shell.OK(append([]string{"keys", "m/warm", "--limit", "100"}, flags...)...).Stdout), " ")
	p.await(fmt.Sprintf(`[...document.querySelectorAll('.key-table tr > :not(:last-child)')].map(cell => cell.textContent.replace('–', '-')).join(' ') === %q`, want))
}

func TestFleets(t *testing.T) {
	t.Parallel()
	// Each fridge has reported once, at noon yesterday. Two are too warm, and the last to report is not.
	noon := time.Now().AddDate(0, 0, -1)
	noon = time.Date(noon.Year(), noon.Month(), noon.Day(), 12, 0, 0, 0, time.Local)
	var readings []string
	for i := range 250 {
		temp := float64(i%7) + 0.5
		if i%200 == 17 {
			temp = float64(i) / 2
		}
		readings = append(readings, fmt.Sprintf(`{"id": "<f%d>", "temp": %v, "at": %d}`, i, temp, noon.Unix()))
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, "[%s]", strings.Join(readings, ",")) }))
	defer server.Close()
	shell := platformtest.New(t)
	_, link := runModel(t, shell, `<model name="m">
	  <agent name="fridges" class="http.poll">
	    <parameter name="url">`+server.URL+`</parameter><parameter name="every">1h</parameter><parameter name="each">@this</parameter>
	    <parameter name="fields">id:string temp</parameter><parameter name="time">at</parameter>
	  </agent>
	  <agent name="warm" class="threshold" key="id" shards="2">
	    <input name="fridges" attribute="id"/><input name="fridges" attribute="temp"/><parameter name="above">8</parameter>
	  </agent>
	</model>`, "--data-dir", "data")
	p := openDashboard(t, link)
	p.awaitText(boxOf("warm"), "250 keys")
	if box := eval[string](p, fmt.Sprintf("document.querySelector(%q).textContent", boxOf("warm"))); strings.Contains(box, "true") {
		t.Errorf("the box shows one key's alarm as the agent's: %s", box)
	}

	p.click(`a[href^="#/fleets"]`)
	p.awaitKeys(shell)
	p.click(`[data-sort="-fridges.temp"]`)
	p.awaitKeys(shell, "--sort=-fridges.temp")
	p.click(".keys .toolbar button:last-child")
	p.awaitText(".key-count", "101 to 200")
	p.fill("#key-search", "F2")
	p.fill("#key-where", "fridges.tem > 5"+kb.Enter)
	p.awaitText("#key-error", `no column "fridges.tem"`)
	p.fill("#key-where", "fridges.temp > 5"+kb.Enter)
	p.do(chromedp.Reload())
	p.awaitKeys(shell, "--sort=-fridges.temp", "--search", "F2", "--where", "fridges.temp > 5")

	// One click tells which are in alarm, and one more plots the temperature of one.
	p.awaitText(".chip.abnormal", "2 active")
	p.click(".chip")
	p.awaitKeys(shell, "--where", "active")
	p.screenshot("fleets")
	p.wantFitsPhone("fleets")
	p.do(chromedp.EmulateViewport(1440, 860))
	p.click(`tr:last-child [data-column="fridges.temp"] a`)
	p.awaitText(".legend-entry", "fridges.temp<f217>")
	p.awaitText(".signal-row", "for each id")

	p.fill(".legend input", "<f3>"+kb.Enter)
	p.awaitText(".readout", "<f3>")
	p.chooseSpan("yesterday")
	want := noon.UTC().Format("2006-01-02T15:04:05.000000000Z") + ",108.5,3.5,"
	if rows := p.downloadCSV(); len(rows) < 3 || strings.Join(rows[2], ",") != want {
		t.Errorf("yesterday is %q, and lacks %s", rows, want)
	}
	p.await(`(line => line.some((y, x) => y !== null && Math.abs(x / line.length - 0.5) < 0.03) && line.filter(y => y !== null).length < 9)(` + drawnLine + `)`)
}
