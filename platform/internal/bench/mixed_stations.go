package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/beevik/etree"
)

const (
	stationCount = 25
	scanPeriod   = 500 * time.Millisecond
	scanSeconds  = float64(scanPeriod) / float64(time.Second)
)

// stationsStart is shortly before the night tariff, in the example's zone. A full run goes on past midnight.
var stationsStart = time.Date(2026, 1, 5, 21, 0, 0, 0, time.FixedZone("CET", 3600))

func manyStations(b *bench) error {
	components, err := stationComponents(b)
	if err != nil {
		return err
	}
	count := sized(b, stationCount, 2)
	return mix{
		about: fmt.Sprint(count, " pumping stations of 40 agents"), period: scanPeriod, instants: sized(b, 50_000, 25_000), limit: 4,
		model:  func(last time.Duration) string { return stationsModel(components, count, last) },
		byHand: func() handWritten { return newHandStations(count) },
	}.measure(b)
}

// stationInflow is the mean rise of a station's level, in metres a second.
func stationInflow(station int) float64 { return 0.07 - 0.002*float64(station) }

func stationsModel(components string, count int, last time.Duration) string {
	elements := []string{`<constant name="PRIMING">2s</constant>`, components}
	for i := range count {
		elements = append(elements, fmt.Sprintf(`<use component="station" name="s%d"><argument name="INFLOW">%v</argument></use>`+"\n", i, stationInflow(i)))
	}
	var results []string
	for _, i := range []int{0, count - 1} {
		for _, result := range []string{"level/value", "pump1.hours/value", "pump3.hours/value", "day_energy/last", "night_energy/value", "high_level/active"} {
			name, attribute, _ := strings.Cut(fmt.Sprintf("s%d.%s", i, result), "/")
			results = append(results, input(name, attribute, strings.ReplaceAll(name, ".", "_")))
		}
	}
	return withModelAttribute(model("stations", append(elements, resultSink(last, results...))...),
		fmt.Sprintf(`period="%v" zone="Europe/Berlin" start=%q`, scanPeriod, stationsStart.Format(time.RFC3339)))
}

// stationStandIns replace the example's agents of the same names. Formulas play the well, the drives, which have a fault now and then,
// and an operator who resets them. Running time is in seconds, where it is exact, so that rounding never decides which pump goes first.
const stationStandIns = `
<agent name="level" class="expr">
  <input name="level" initial="2.3"/>
  <input name="pump1.drive" attribute="load" as="load1"/>
  <input name="pump2.drive" attribute="load" as="load2"/>
  <input name="pump3.drive" attribute="load" as="load3"/>
  <parameter name="value">clamp(level + 0.5 * ({INFLOW} * (1 + sin(t / 300)) - 0.08 * (load1 + load2 + load3)), 0.0, 4.0)</parameter>
</agent>
<agent name="drive" class="expr">
  <input name="command" attribute="run" as="run" delay="true" initial="false"/>
  <input name="command" attribute="percent" as="percent" delay="true" initial="0"/>
  <parameter name="fault">int(t) % 3600 == 700 * {UNIT}</parameter>
  <parameter name="turning">run and not fault</parameter>
  <parameter name="load">turning ? percent / 100 : 0.0</parameter>
  <parameter name="kw">22 * load * load * load</parameter>
</agent>
<agent name="reset" class="expr"><parameter name="value">int(t) % 900 == 0</parameter></agent>
<agent name="hours" class="total"><input name="sequence" attribute="running"/></agent>`

// stationComponents makes the components "pump" and "station" of the example's files, without the agents that reach the outside world.
func stationComponents(b *bench) (string, error) {
	folder, err := stationFolder(b)
	if err != nil {
		return "", err
	}
	plant, pump, standIns, result := etree.NewDocument(), etree.NewDocument(), etree.NewDocument(), etree.NewDocument()
	if err := errors.Join(plant.ReadFromFile(filepath.Join(folder, "model.xml")), pump.ReadFromFile(filepath.Join(folder, "pump.xml")),
		standIns.ReadFromString(stationStandIns)); err != nil {
		return "", err
	}
	add := func(name string, from *etree.Element) *etree.Element {
		component := result.CreateElement("component")
		component.CreateAttr("name", name)
		for _, e := range from.ChildElements() {
			standIn := standIns.FindElement(fmt.Sprintf("%s[@name='%s']", e.Tag, e.SelectAttrValue("name", "")))
			if e.Tag != "constant" && e.Tag != "include" && !strings.HasSuffix(e.SelectAttrValue("class", ""), ".write") {
				component.AddChild(cmp.Or(standIn, e))
			}
		}
		return component
	}
	add("pump", pump.FindElement("model/component"))
	add("station", plant.Root()).CreateElement("argument").CreateAttr("name", "INFLOW")
	result.Indent(2)
	return result.WriteToString()
}
