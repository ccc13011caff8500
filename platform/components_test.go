package main_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/internal/harness/platformtest"
)

// A part is a random component. It can write its content as the component has it, or flat for one use.
type part struct {
	name    string
	members []member
}

// A member is an agent, or a use if it has a part. It reads the port "in" or an agent of its component.
type member struct {
	name, class, period, reads string
	part                       *part
	gain                       string
}

func randomPart(r *rand.Rand, name string, earlier []*part) *part {
	p := &part{name: name}
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	for i := range 2 + r.IntN(4) {
		m := member{name: fmt.Sprint("m", i), class: pick("expr", "ewma", "noise"), period: pick("", "", "event", "30", "70")}
		if len(earlier) > 0 && r.IntN(3) == 0 {
			m.part, m.gain = earlier[r.IntN(len(earlier))], pick("", "0.25", "{GAIN}")
		}
		m.reads = pick(append(p.agents(), "in")...)
		p.members = append(p.members, m)
	}
	return p
}

func (p *part) agents() (names []string) {
	for _, m := range p.members {
		if m.part == nil {
			names = append(names, m.name)
			continue
		}
		for _, inner := range m.part.agents() {
			names = append(names, m.name+"."+inner)
		}
	}
	return names
}

func periodAttribute(period string) string {
	if period == "" {
		return ""
	}
	return ` period="` + period + `"`
}

// agentXML writes an agent. A formula also reads the last agent of its component, which may close a loop.
func (m member) agentXML(name, period, reads, last, gain string) string {
	body := fmt.Sprintf(`<input name=%q/><parameter name="alpha">%s</parameter>`, reads, gain)
	switch m.class {
	case "noise":
		body, period = "", "20"
	case "expr":
		body = fmt.Sprintf(`<input name=%q as="x" initial="1"/><input name=%q as="y" initial="0"/><parameter name="value">x + %s * sin(y)</parameter>`, reads, last, gain)
	}
	return fmt.Sprintf("<agent name=%q class=%q%s>%s</agent>\n", name, m.class, periodAttribute(period), body)
}

func (p *part) last() string { return p.agents()[len(p.agents())-1] }

func (p *part) component() string {
	text := fmt.Sprintf(`<component name=%q><argument name="GAIN">0.5</argument><port name="in"/>`, p.name)
	for _, m := range p.members {
		if m.part == nil {
			text += m.agentXML(m.name, m.period, m.reads, p.last(), "{GAIN}")
			continue
		}
		text += fmt.Sprintf(`<use component=%q name=%q%s><input name=%q/>`, m.part.name, m.name, periodAttribute(m.period), m.reads)
		if m.gain != "" {
			text += `<argument name="GAIN">` + m.gain + `</argument>`
		}
		text += "</use>\n"
	}
	return text + "</component>\n"
}

func (p *part) flat(prefix, period, in, gain string) (text string) {
	for _, m := range p.members {
		reads, own := prefix+m.reads, cmp.Or(m.period, period)
		if m.reads == "in" {
			reads = in
		}
		if m.part == nil {
			text += m.agentXML(prefix+m.name, own, reads, prefix+p.last(), gain)
		} else {
			text += m.part.flat(prefix+m.name+".", own, reads, strings.ReplaceAll(cmp.Or(m.gain, "0.5"), "{GAIN}", gain))
		}
	}
	return text
}

func TestComponentsGiveTheSameBytesAsTheFlatModel(t *testing.T) {
	t.Parallel()
	const (
		head = `<model name="m" seed="3" period="50" duration="1s"><agent name="wave" class="sine"/>`
		tail = `<agent name="out" class="csv.write" period="10"><input name="u*"/><parameter name="path">-</parameter></agent></model>`
	)
	sh := platformtest.New(t)
	for seed := range uint64(12) {
		r := rand.New(rand.NewPCG(seed, 0))
		var parts []*part
		used, flat := head, head
		for i := range 3 {
			parts = append(parts, randomPart(r, fmt.Sprint("c", i), parts))
			used += parts[i].component()
		}
		used += `<use component="c2" name="u{i}" each="0.1 0.9"><argument name="GAIN">{item}</argument><input name="wave" as="in"/></use>`
		flat += parts[2].flat("u0.", "", "wave", "0.1") + parts[2].flat("u1.", "", "wave", "0.9")
		sh.Write("used.xml", used+tail)
		sh.Write("flat.xml", flat+tail)
		got, want := sh.OK("run", "used.xml", "--virtual").Stdout, sh.OK("run", "flat.xml", "--virtual").Stdout
		if got != want || strings.Count(got, "\n") != 101 {
			t.Fatalf("seed %d: the model\n%s\ngives\n%s\nand written flat\n%s", seed, used, got, want)
		}
	}
}

func TestAUseThroughTheAPI(t *testing.T) {
	sh := shellWith(t, strings.Replace(countingModel, "<model>", `<model>
	  <component name="inner"><agent name="wave" class="sine" period="10"/></component>
	  <component name="outer"><use component="inner" name="drive"/></component>
	  <component name="spare"><agent name="a" class="mqtt.subscribe"><parameter name="password">hunter2</parameter></agent></component>
	  <use component="outer" name="p1"/>`, 1))
	_, user := serveAPI(t, sh)
	for route, want := range map[string]string{
		"GET /v1/models/m":                      `{"name":"p1.drive","component":"inner","parent":"p1","file":`,
		"GET /v1/models/m/values?agent=p1":      `{"p1.drive.wave":{`,
		"GET /v1/models/m/agents/p1.drive.wave": `{"value":{`,
		"GET /metrics":                          `agent="p1.drive.wave"`,
	} {
		platformtest.Eventually(t, want+" in "+route, func() bool { return strings.Contains(user.expect(200, route, "", ""), want) })
	}
	// The text holds a password, although no agent has it.
	wantMatch(t, user.source("m"), `name="password">\(hidden:a\.password\)<`)

	watch := sh.Start("watch", "m/p1", "--json")
	platformtest.Eventually(t, "samples", func() bool { return strings.Count(watch.Stdout(), `{"agent":"p1.drive.wave","attributes":`) > 2 })
	if strings.Contains(watch.Stdout(), "count") {
		t.Errorf("the watch of a use has other agents:\n%s", watch.Stdout())
	}
}
