package clustertest

import (
	"bufio"
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
)

const (
	// soakHistory is each node's --history, and fillingSamples are more than that or its recent samples can hold.
	soakHistory    = "1MiB"
	fillingSamples = 250_000
)

// fillStores brings the node's bounded stores to their bounds, so that what grows afterwards is a leak.
func (n *node) fillStores() {
	n.c.t.Helper()
	n.fillSamples()
	n.fillEvents()
}

// fillSamples leaves its agents running slowly and watched, so that their samples stay.
func (n *node) fillSamples() {
	n.c.t.Helper()
	deploy := func(period string) {
		var agents []string
		for i := range 16 {
			agents = append(agents, pinned(fmt.Sprintf(`<agent name="noise%d" class="noise" period=%q history="full"/>`, i, period), n))
		}
		n.deploy("filler", agents...)
	}
	deploy("1ms")
	lines := n.watch("filler")
	for part := int64(1); part <= 10; part++ { // each has the whole patience
		n.c.await("samples to fill the stores", func() error {
			if got := lines.Load(); got < part*fillingSamples/10 {
				return fmt.Errorf("there are %d", got)
			}
			return nil
		})
	}
	deploy("10s")
}

// watch counts the lines of a watch of a model, until the test ends.
func (n *node) watch(model string) *atomic.Int64 {
	c := n.c
	c.t.Helper()
	request, err := http.NewRequestWithContext(c.t.Context(), http.MethodGet, n.address()+"/v1/models/"+model+"/watch?history=true", nil)
	c.must(err)
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(c.sh.OK("token").Stdout))
	response, err := (&http.Transport{DialContext: n.dial}).RoundTrip(request)
	c.must(err)
	var lines atomic.Int64
	var reading sync.WaitGroup
	c.t.Cleanup(func() { reading.Wait(); response.Body.Close() })
	if response.StatusCode != http.StatusOK {
		c.t.Fatalf("the watch of %s is answered with %s", model, response.Status)
	}
	reading.Go(func() {
		for scanner := bufio.NewScanner(response.Body); scanner.Scan(); {
			lines.Add(1)
		}
	})
	return &lines
}

// fillEvents makes large changes until the oldest events of each kind are gone. That fills the revisions too.
func (n *node) fillEvents() {
	c := n.c
	c.t.Helper()
	const parameters, batch, most = 20, 25, 1000
	changes := 0
	text := func() string { return `"` + strings.Repeat(fmt.Sprintf("%c", 'a'+changes%26), 200) + `"` }
	apply := func() {
		var b strings.Builder
		for i := range parameters {
			fmt.Fprintf(&b, `<parameter name="p%d">%s</parameter>`, i, text())
		}
		n.deploy("wordy", `<agent name="words" class="expr" period="1h" container="a" history="none">`+b.String()+`</agent>`)
	}
	set := func() {
		args := []string{"set", "wordy/words"}
		for i := range parameters {
			args = append(args, fmt.Sprintf("p%d=%s", i, text()))
		}
		n.do(args...)
	}
	fill := func(kind string, change func()) {
		for made := batch; made <= most; made += batch {
			for range batch {
				changes++
				change()
			}
			kept, err := n.try("events", "wordy", "--kind", kind, "--limit", fmt.Sprint(most))
			c.must(err)
			if count := bytes.Count(kept, []byte("\n")); count < made-batch/2 {
				c.t.Logf("of %d events of the kind %s, %d are kept", made, kind, count)
				return
			}
		}
		c.t.Fatalf("%d events of the kind %s have not filled their store", most, kind)
	}
	fill("apply", apply)
	fill("rollback", func() { n.do("rollback", "wordy") })
	fill("set", set)
}
