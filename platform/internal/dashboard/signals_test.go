package dashboard_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tsdlplatform/tsdl-platform/internal/harness/platformtest"
)

const signalsModel = `<model name="stand">
  <agent name="fast" class="expr" period="1ms" max-lag="1h">
    <parameter name="spike">int(round(t * 1000)) % 700 == 350 ? 100.0 : 0.0</parameter>
    <parameter name="count">round(t * 1000)</parameter>
  </agent>
  <agent name="odd" class="expr" period="50ms">
    <parameter name="big">9007199254740993</parameter>
    <parameter name="text">"=1+1,&lt;img src=x>"</parameter>
  </agent>
  <agent name="sides" class="expr" period="50ms">
    <parameter name="id">["left", "right"][int(round(t * 20)) % 2]</parameter>
    <parameter name="level">[1.5, 2.5][int(round(t * 20)) % 2]</parameter>
  </agent>
  <agent name="each" class="ewma" key="id">
    <input name="sides" attribute="id"/>
    <input name="sides" attribute="level"/>
    <parameter name="alpha">0.5</parameter>
  </agent>
</model>`

// drawnLine is an expression for what the first diagram has of its first colour. For each pixel from left to right, that
// is null, or the highest level in it, from 0 at the bottom of the axis to 1 at its top.
const drawnLine = `(canvas => {
	if (!canvas) return Array(100).fill(null);
	const {width, height} = canvas, {data} = canvas.getContext('2d').getImageData(0, 0, width, height);
	return Array.from({length: width - 64 - 12}, (_, x) => {
		for (let y = 0, i = 4 * (x + 64); y < height; y++, i += 4 * width) if (data[i + 3] > 100 && data[i + 2] - data[i] > 100) return 1 - (y - 8.5) / (height - 18);
		return null;
	});
})(document.querySelector('.lane canvas'))`

// visit goes to a route, as a link does.
func (p *page) visit(route string) {
	p.t.Helper()
	p.awaitText(".connection", "Live")
	eval[string](p, fmt.Sprintf("location.hash = %q", route))
}

func (p *page) pickSignal(name string) {
	p.t.Helper()
	eval[bool](p, fmt.Sprintf(`document.querySelector('.signal-row [title^="%s "]').click(), true`, name))
}

func (p *page) chooseSpan(value string) {
	p.t.Helper()
	eval[bool](p, fmt.Sprintf(`(spans => (spans.value = %q, spans.dispatchEvent(new Event('change'))))(document.querySelector('.scope select'))`, value))
}

// downloadCSV returns the rows of the file that the page offers.
func (p *page) downloadCSV() [][]string {
	p.t.Helper()
	p.awaitElement(".scope .csv:not([aria-busy])")
	text := eval[string](p, `new Promise(resolve => {
		URL.createObjectURL = blob => resolve(blob.text());
		HTMLAnchorElement.prototype.click = () => {};
		document.querySelector('.scope .csv').click();
	})`)
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil {
		p.t.Fatal(err)
	}
	return rows
}

func TestSignalsWithoutAHistory(t *testing.T) {
	shell := platformtest.New(t)
	_, link := runModel(t, shell, signalsModel)
	p := openDashboard(t, link)
	p.click(`a[href^="#/signals"]`)
	p.awaitText(".signal-row", "9007199254740993")
	p.awaitText(".signal-row", "=1+1,<img src=x>")
	p.fill(".signal-table input", "spi"+kb.ArrowDown+" ")
	p.awaitText(".signal-table .toolbar", "1 of 6")
	p.fill(".signal-table input", kb.Backspace)
	for _, name := range []string{"fast.count", "odd.big", "odd.text", "each.value"} {
		p.pickSignal(name)
	}
	p.awaitText(".scope-note", "keeps no history")
	p.await(`(line => line.some(y => y > 0.95) && line.filter(y => y !== null && y < 0.05).length > 5)(` + drawnLine + `)`) // a spike of one sample
	p.await(`document.querySelector('.lane:last-child .readouts').textContent === 'left1.5right2.5'`)
	p.awaitText(".readout", "<img src=x>")
	p.click(`[aria-label="Remove left from each.value"]`)
	p.await(`document.querySelector('.lane:last-child .readouts').textContent === 'right2.5'`)

	// A pause holds the diagrams while the table goes on.
	p.click(".scope .pause")
	p.awaitText(".scope .badge", "Paused")
	awaitCount := func(beyond int) {
		p.await(fmt.Sprintf("Number(document.querySelector('#signal-1 .mono').textContent) > %d", beyond))
	}
	awaitCount(checkCSV(t, p.downloadCSV()) + 600) // the last samples before the pause were still on their way
	last := checkCSV(t, p.downloadCSV())
	awaitCount(last + 900)
	if now := checkCSV(t, p.downloadCSV()); now != last {
		t.Errorf("during a pause, the diagram went on from %d to %d", last, now)
	}
	p.click(".lane canvas")
	p.press("+")
	p.awaitText(".scope option:checked", "15 s")
	p.press(" ")
	platformtest.Eventually(t, "the samples of the pause", func() bool { return checkCSV(t, p.downloadCSV()) > last+400 })

	p.chooseSpan("3600000")
	p.await(`location.hash.includes('span=1h') && !location.hash.includes('until')`)
	p.do(chromedp.Reload())
	p.awaitText(".readout", "9007199254740993")
	rows := p.downloadCSV()
	if notes := rows[1][len(rows[1])-1]; rows[1][3] != "" || !strings.Contains(notes, "odd.big not recorded") {
		t.Errorf("an hour ago, the row was %q", rows[1])
	}
}

// checkCSV returns the last count, having checked that none is missing but in a gap.
func checkCSV(t *testing.T, rows [][]string) (last int) {
	t.Helper()
	if want := []string{"time", "fast.spike", "fast.count", "odd.big", "odd.text", "each.value[right]", "notes"}; !slices.Equal(rows[0], want) {
		t.Fatalf("the header is %q", rows[0])
	}
	if !slices.ContainsFunc(rows, func(row []string) bool { return row[3] == "9007199254740993" && row[4] == "'=1+1,<img src=x>" }) {
		t.Error("no row has the exact integer, and the formula as text")
	}
	counts, known := 0, false
	for _, row := range rows[1:] {
		count, err := strconv.Atoi(row[2])
		if err == nil && known && count != last && count != last+1 {
			t.Fatalf("count %d follows %d: %q", count, last, row)
		}
		if known = err == nil; known {
			counts, last = counts+1, count
		}
	}
	if counts < 3 {
		t.Fatalf("only %d counts", counts)
	}
	return last
}

const targetModel = `<model name="m" checkpoint="50ms">
  <agent name="target" class="setpoint"><parameter name="value">9</parameter></agent>
  <agent name="count" class="expr" period="10"><input name="count" as="n"/><parameter name="value">n + 1</parameter></agent>
</model>`

// makeExcursion sets the target to 20 and back, with half a second before, between and after.
func makeExcursion(shell *platformtest.Shell) {
	for _, value := range []string{"20", "9", ""} {
		goal := shell.AwaitValue("m/count", "value", platformtest.Value.Good).Float() + 50
		shell.AwaitValue("m/count", "value", func(v platformtest.Value) bool { return v.Float() >= goal })
		if value != "" {
			shell.OK("set", "m/target", "value="+value)
		}
	}
}

func TestSignalsMarkTheTimeInWhichNobodyWatched(t *testing.T) {
	t.Parallel()
	shell := platformtest.New(t)
	_, link := runModel(t, shell, targetModel)
	watch := shell.Start("watch", "m/target")
	watch.AwaitCount("9", 1, watch.Stdout)
	watch.Kill()
	makeExcursion(shell)
	p := openDashboard(t, link)
	p.visit("#/signals?model=m&signal=target/value&span=1h")
	p.awaitText(".readout", "9")
	platformtest.Eventually(t, "the excursion or a gap", func() bool {
		var values []string
		for _, row := range p.downloadCSV()[1:] {
			values = append(values, row[1])
		}
		return slices.Contains([]string{",9,,9", ",9,20,9"}, strings.Join(slices.Compact(values), ","))
	})
}

// A trend is the API's answer about one attribute.
type trend struct {
	Series []struct {
		Points []struct {
			Time  time.Time
			Value float64
		}
	}
	Gaps []struct{ From, To time.Time }
}

// levelAt returns the value that was in force, or NaN in a gap.
func (tr trend) levelAt(at time.Time) float64 {
	level := math.NaN()
	for _, p := range tr.Series[0].Points {
		if !p.Time.After(at) {
			level = p.Value
		}
	}
	if slices.ContainsFunc(tr.Gaps, func(gap struct{ From, To time.Time }) bool { return !at.Before(gap.From) && at.Before(gap.To) }) {
		return math.NaN()
	}
	return level
}

func TestSignalsDrawWhatTheHistoryHas(t *testing.T) {
	t.Parallel()
	shell := platformtest.New(t)
	began := time.Now().Truncate(time.Millisecond)
	run, _ := runModel(t, shell, targetModel, "--data-dir", "data")
	makeExcursion(shell)
	run.Stop()
	_, link := runModel(t, shell, targetModel, "--data-dir", "data")
	makeExcursion(shell)
	until := time.Now().Truncate(time.Millisecond)
	span, stamp := until.Sub(began), func(at time.Time) string { return at.UTC().Format(time.RFC3339Nano) }
	var want trend
	if err := json.Unmarshal([]byte(shell.OK("history", "m/target", "--json", "--since", stamp(began), "--until", stamp(until)).Stdout), &want); err != nil || len(want.Gaps) != 2 {
		t.Fatalf("the history has the gaps %v (%v)", want.Gaps, err)
	}

	p := openDashboard(t, link)
	p.visit(fmt.Sprintf("#/signals?model=m&signal=target/value&span=%dms&until=%s", span.Milliseconds(), stamp(until)))
	for range 2 { // a reload shows the same
		p.await(drawnLine + ".some(y => y > 0.9)")
		line := eval[[]*float64](p, drawnLine)
		pixel := span / time.Duration(len(line))
		for x, y := range line {
			at, got := began.Add(pixel*time.Duration(x)), "nothing"
			if y != nil {
				got = fmt.Sprint(math.Round(9 + 11**y))
			}
			// A dot has a radius, so a pixel may also show what is next to it.
			fits := func(by time.Duration) bool {
				level := want.levelAt(at.Add(by * pixel))
				return y == nil && math.IsNaN(level) || y != nil && math.Abs(9+11**y-level) < 0.2
			}
			if !slices.ContainsFunc([]time.Duration{-4, -2, 0, 2, 5}, fits) {
				t.Fatalf("pixel %d of %d shows %s, where the history has %v", x, len(line), got, want.levelAt(at))
			}
		}
		p.do(chromedp.Reload())
		p.awaitText(".scope .badge", "Paused")
	}
	p.await(`[...document.querySelectorAll('.event-mark')].some(mark => (mark.click(), document.querySelector('.event-list').textContent.includes('value 9 → 20')))`)
	p.screenshot("trends")
	p.wantFitsPhone("trends")

	// Its column is full even in a span without a change, and a live diagram takes the next one.
	p.click(".scope .pause")
	p.chooseSpan("1000")
	p.await(drawnLine + ".every(y => y !== null)")
	if rows := p.downloadCSV(); len(rows) < 2 || slices.ContainsFunc(rows[1:], func(row []string) bool { return row[1] != "9" }) {
		t.Errorf("the last second is %q", rows)
	}
	shell.OK("set", "m/target", "value=12.5")
	p.awaitText(".readout", "12.5")
}

func TestCharts(t *testing.T) {
	t.Parallel()
	_, link := runModel(t, platformtest.New(t), `<model name="m"><agent name="a" class="expr" period="1s"><parameter name="value">t</parameter></agent></model>`)
	p := openDashboard(t, link)
	for name, c := range map[string]struct{ script, want string }{
		"the oldest go, and leave a gap": {
			`for (let i = 0; i < 1000; i++) if (take(i, i), line.isOver(100)) line.shed(); return [s.points.length <= 102, s.at(999).value, s.at(5).quality]`, "true,999,gap",
		},
		"a watch that repeats what is known leaves no gap": {`take(1, 1); take(2, 2); s.known = 3; line.unwatch(); take(1, 1); take(2, 2); take(5, 5); return shown()`, "gap,1:1,2:2,5:5"},
		"a reconnect keeps the known past":                 {`take(1, 9); s.known = 50; line.unwatch(); take(80, 20); return shown()`, "gap,1:9,50:gap,80:20"},
		"a missed sample is a gap":                         {`take(1, 9); line.miss(); take(80, 9); return shown()`, "gap,1:9,1:gap,80:9"},
		"a failure makes the value stale from then on":     {`take(1, 9); take(1, 9, 'stale'); return [s.at(50).quality, s.at(100).quality]`, "good,stale"},
		"a sample in a gap does not hold": {
			`s.set(pointsOf({since: iso(0), until: iso(9), gaps: [{from: iso(2), to: iso(6)}], series: [{type: 'float', points: [1, 4, 7].map(t => ({time: iso(t), value: t, quality: 'good'}))}]}, 'float', 0));
			return [1.5, 3, 4, 5, 6.5, 8].map(t => s.at(t).value ?? s.at(t).quality)`, "1,gap,4,gap,cleared,7",
		},
		"watched samples outlast a new watch, and the history fills in between": {
			`const kept = new Line({attribute: 'x'}, {name: 'a', recorded: true}, 'float'), watch = (...times) => times.forEach(t => kept.take({value: t, quality: 'good', time: iso(t)}, 0));
			watch(1, 2, 3); kept.unwatch(); watch(6, 7, 8);
			kept.setPast([0, 2.5, 5, 7.5].map(time => ({time, value: -1, level: -1, quality: 'good'})), 9, true);
			return [1, 2.7, 3, 4, 6, 7.7, 8].map(t => kept.series.at(t).value)`, "-1,2,3,-1,-1,7,8",
		},
		"a summary gives no value for the time within it": {
			`const other = new Line({attribute: 'y'}, {name: 'a'}, 'float');
			other.take({value: 7, quality: 'good', time: iso(1500)}, 0);
			s.set(pointsOf({since: iso(0), until: iso(3000), gaps: [], series: [{type: 'float', points: [900, 1900].map(t => ({time: iso(t), value: 2, min: 1, max: 3, quality: 'good'}))}]}, 'float', 0));
			return (await toCSV([{name: 'x', series: s}, {name: 'y', series: other.series}], 0, 3000).text()).split('\r\n').slice(2, -1).map(row => row.split(',').slice(1, -1).join(' '))`,
			"2 1 3 ,   7,2 1 3 7",
		},
		"text that hides a formula is guarded": {
			`const names = ['\0=1', '\x01 @a', '\u200b+a', '\u3164-a', '＝1', "'=1", '-1.5', 'a=1'];
			const [header] = (await toCSV(names.map(name => ({name, series: s})), 0, 1).text()).split('\r\n');
			return header.split(',').slice(1, -1).map((cell, i) => cell === "'" + names[i])`, "true,true,true,true,true,true,false,false",
		},
		"NaN hides no extreme": {
			`['NaN', 3, '+Inf', -2, 0].forEach((value, i) => take(i, value)); const [c] = s.thin(0, 10, 1); return [c.least, c.greatest, [...c.doubts], s.at(2).value]`, "-2,3,odd,+Inf",
		},
		"any range has an axis": {
			`return [[-Number.MAX_VALUE, Number.MAX_VALUE], [0, 5e-324], [7, 7], [1e16, 1e16 + 2]].map(([low, high]) => {
				const {share, ticks} = levelAxis(low, high, 4);
				return share(low) >= 0 && share(high) <= 1 && ticks.length > 0 && ticks.length < 9;
			})`, "true,true,true,true",
		},
		"rounding noise is flat, and a small change is not": {
			`return [[180, 180 + 1e-9], [21.299999, 21.300001], [-3e-14, 2e-14], [49.99, 50.01], [1e-9, 3e-9]].map(([low, high]) => {
				const {share} = levelAxis(low, high, 4);
				return Math.round(100 * (share(high) - share(low)));
			})`, "0,0,0,100,100",
		},
	} {
		got := eval[string](p, `(async () => {
			const [{Line}, {pointsOf}, {toCSV}, {levelAxis}] = await Promise.all(['line', 'history', 'csv', 'scale'].map(name => import('/assets/charts/' + name + '.js')));
			const line = new Line({attribute: 'x'}, {name: 'a'}, 'float'), s = line.series, iso = ms => new Date(ms).toISOString();
			const take = (ms, value, quality = 'good') => line.take({value, quality, time: iso(ms)}, 100);
			const shown = () => s.points.map(({time, value, quality}) => (time < 0 ? '' : time + ':') + (value ?? quality));
			`+c.script+`})().then(String)`)
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
