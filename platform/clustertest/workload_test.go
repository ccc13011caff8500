package clustertest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/internal/harness/mosquittotest"
	"github.com/tsdlplatform/tsdl-platform/internal/harness/platformtest"
)

// Keys turn over: so many are in use at once, and each for so many numbers. Their agents' idle
// must outlast any fault, or a key that is still in use would be evicted.
const liveKeys, keyLife = 4, 8

func keyOf(n int) int { return n/(liveKeys*keyLife)*liveKeys + n%liveKeys }

// rover counts its steps, on whichever node.
const rover = `<agent name="rover" class="expr" period="50"><input name="rover" as="n"/><parameter name="value">n + 1</parameter></agent>`

// sums are the agents of [summing] that must have each of the counter's samples once.
var sums = []string{"m/first", "m/second", "m/third", "m/keyed", "m/done"}

// summing passes a counter through a chain with a plugin, through keys and through tasks. A key passes
// on a number only if it remembers just as many as it should have had.
func summing(counted *node) []string {
	return []string{
		counter(counted), sum("first", "count", "value"), pluginSum("second", "first", "last"), withNumber(sum("third", "second", "last"), 0),
		fmt.Sprintf(`<agent name="deal" class="expr"><input name="count" as="n"/>
		  <parameter name="id">floor((n - 1) / %[1]d) * %[2]d + (n - 1) %% %[2]d</parameter>
		  <parameter name="place">floor((n - 1) %% %[1]d / %[2]d)</parameter><parameter name="value">n</parameter>
		</agent>`, liveKeys*keyLife, liveKeys),
		`<agent name="each" class="expr" key="id" shards="2" idle="30s">
		  <input name="deal" attribute="id"/><input name="deal" attribute="place" as="place"/><input name="deal" attribute="value" as="n"/>
		  <input name="each" attribute="had" as="k"/>
		  <parameter name="had">k + 1</parameter><parameter name="value">k == place ? n : 0.0</parameter>
		</agent>`,
		sum("keyed", "each", "value"),
		chore(`mode="task" queue="2"`, "takes=1ms"), sum("done", "work", "value"),
		rover,
	}
}

// A line is a model that takes the numbered readings from a broker through a keyed plugin and tasks,
// and back to the broker.
type line struct {
	c       *cluster
	name    string
	results *mosquittotest.Subscriber
}

// newLine pins all of the line to a node, unless that is nil.
func (p *plant) newLine(name string, home *node) *line {
	p.t.Helper()
	agents := []string{
		p.subscriber(),
		`<agent name="each" class="tally" key="id" idle="1m"><input name="in" attribute="id"/><input name="in" attribute="n" as="n"/></agent>`,
		`<agent name="task" class="expr" mode="task">
		  <input name="each" attribute="last" as="last"/><input name="each" attribute="samples" as="samples"/>
		  <parameter name="n">last</parameter><parameter name="had">samples</parameter>
		</agent>`,
		fmt.Sprintf(`<agent name="out" class="mqtt.publish"><input name="task" attribute="n" as="n"/><input name="task" attribute="had" as="had"/>
		  <parameter name="broker">%s</parameter><parameter name="topic">%s</parameter><parameter name="qos">1</parameter>
		</agent>`, p.broker.Address, name),
	}
	for i := range agents {
		if home != nil {
			agents[i] = pinned(agents[i], home)
		}
	}
	l := &line{c: p.cluster, name: name, results: p.broker.Subscribe(name)}
	subscribed := strings.Count(p.broker.Log(), " in\n")
	p.nodes[0].deploy(name, agents...)
	p.broker.AwaitLog(" in\n", subscribed+1)
	return l
}

// check waits for a result of each reading that was sent, and for each key to have counted all of its own.
func (l *line) check(sent int) {
	l.c.t.Helper()
	var results []string
	l.c.await("the results of "+l.name, func() error {
		results = l.results.Await(0)
		return judgeResults(results, sent)
	})
	l.c.t.Logf("%s has %d results for %d readings", l.name, len(results), sent)
}

// judgeResults allows for repeats, and for any order.
func judgeResults(results []string, sent int) error {
	seen, had := make([]bool, sent), map[int]int{}
	for _, text := range results {
		var r struct{ N, Had int }
		_, payload, _ := strings.Cut(text, " ")
		if err := json.Unmarshal([]byte(payload), &r); err != nil || r.Had < 1 || r.N < 0 || r.N >= sent {
			return fmt.Errorf("%q is the result of no reading", text)
		}
		seen[r.N], had[keyOf(r.N)] = true, max(had[keyOf(r.N)], r.Had)
	}
	if first := slices.Index(seen, false); first >= 0 {
		missing := len(slices.DeleteFunc(seen, func(seen bool) bool { return seen }))
		return fmt.Errorf("%d of %d readings have no result, and the first is %d", missing, sent, first)
	}
	for n := range sent {
		if had[keyOf(n)]--; had[keyOf(n)] < 0 {
			return fmt.Errorf("key %d has forgotten some of its readings up to %d", keyOf(n), n)
		}
	}
	return nil
}

func TestTheCheckOfResultsFindsLosses(t *testing.T) {
	const firstFour = `{"n":0,"had":1} {"n":1,"had":1} {"n":3,"had":1} {"n":2,"had":1} `
	for last, want := range map[string]string{
		`{"n":4,"had":2}`: "<nil>",
		`{"n":0,"had":2}`: "1 of 5 readings have no result, and the first is 4",
		`{"n":4,"had":1}`: "key 0 has forgotten some of its readings up to 4",
	} {
		var results []string
		for payload := range strings.FieldsSeq(firstFour + last) {
			results = append(results, "topic "+payload)
		}
		if got := fmt.Sprint(judgeResults(results, 5)); got != want {
			t.Errorf("after %s: got %s, want %s", last, got, want)
		}
	}
}

// wantNothingDropped also wants keys to have been evicted, or else the workload has missed its aim.
func (n *node) wantNothingDropped() {
	n.c.t.Helper()
	s := n.awaitStatus("evictions", func(s platformtest.Status) bool { return s.Agent("m/each#0").Evicted > 0 })
	for _, m := range s.Models {
		for _, a := range m.Agents {
			// A pump or a damper sends only the newest value, and drops those that it overtakes.
			if a.Skipped > 0 || a.Dropped > 0 && a.Name != "pump" && a.Name != "damper" {
				n.c.t.Errorf("%s/%s has dropped or skipped samples: %+v", m.Name, a.Name, a)
			}
		}
	}
}
