package node_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
)

// A largeFleet has so many keys that they are fetched ahead, and so many samples that their chunks' memory is used again.
// Its keys are of two lengths, and drift, so that the limit on them refuses some and evicts others.
const largeFleet = `<model clock="virtual" duration="%[1]ds">
	<agent name="src" class="expr" period="1s">
		<parameter name="n">int(t + 0.5)</parameter><parameter name="h">n * n %% 1000003 %% 2000 + int(n / 8000) * 900</parameter>
		<parameter name="id">(h %% 2 == 0 ? "k" : "a/key/that/is/not/short/") + string(h)</parameter>
	</agent>
	<agent name="twice" class="%[3]sexpr" key="id" %[4]s>
		<input name="src" attribute="id"/><input name="src" attribute="n" as="n"/><parameter name="value">2.0 * n</parameter>
	</agent>
	<agent name="sum" class="%[3]stotal" key="id" max-keys="%[2]d" %[4]s>
		<input name="twice" attribute="id"/><input name="twice" attribute="value" as="x"/><parameter name="mode">sum</parameter>
	</agent>
	<agent name="out" class="csv.write">
		<input name="sum" attribute="id" as="key"/><input name="sum" attribute="value" as="sum"/>
		<parameter name="path">out.csv</parameter><parameter name="time">none</parameter>
	</agent>
</model>`

// largeFleetRows works out what a [largeFleet] writes.
func largeFleetRows(samples, maxKeys int) (rows string, evicted, refused int) {
	const hour = 3600
	var out, ids []string
	sums, seen, oldest := map[string]int{}, map[string]int{}, 0
	for n := range samples {
		h := int(int64(n)*int64(n)%1000003)%2000 + n/8000*900
		id := fmt.Sprint([]string{"k", "a/key/that/is/not/short/"}[h%2], h)
		ids = append(ids, id)
		if _, known := seen[id]; !known && len(seen) == maxKeys {
			for last, held := seen[ids[oldest]]; !held || last != oldest; last, held = seen[ids[oldest]] {
				oldest++
			}
			if n-oldest < hour {
				refused++
				continue
			}
			delete(seen, ids[oldest])
			delete(sums, ids[oldest])
			evicted++
		}
		seen[id], sums[id] = n, sums[id]+2*n
		out = append(out, fmt.Sprintf("%s,%d", id, sums[id]))
	}
	return strings.Join(out, "\n") + "\n", evicted, refused
}

func TestALargeFleetGivesTheSumsOfItsKeys(t *testing.T) {
	t.Parallel()
	const samples, maxKeys = 60_000, 1800
	want, evicted, refused := largeFleetRows(samples, maxKeys)
	if evicted == 0 || refused == 0 {
		t.Fatalf("%d keys were evicted, and %d samples refused", evicted, refused)
	}
	classes := newClasses(t)
	for way, w := range map[string]struct{ prefix, shards string }{
		"whole":                 {},
		"in shards":             {shards: `shards="3"`},
		"in shards in a plugin": {prefix: inPlugin, shards: `shards="2"`},
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "m.xml"), fmt.Appendf(nil, largeFleet, samples, maxKeys, w.prefix, w.shards), 0o666); err != nil {
			t.Fatal(err)
		}
		runToEnd(t, node.Config{Classes: classes}, filepath.Join(dir, "m.xml"), 0)
		_, rows, _ := strings.Cut(string(must(os.ReadFile(filepath.Join(dir, "out.csv")))(t)), "\n")
		sameText(t, way, rows, want)
	}
}
