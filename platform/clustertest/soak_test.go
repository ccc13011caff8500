package clustertest

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

var chaosSoak = flag.Bool("chaos.soak", false, "adds every connector, history, a recording and rollbacks to the chaos run")

const (
	// spare is in only one of the site's two versions.
	spare   = `<agent name="spare" class="expr" period="100ms"><input name="spare" as="n"/><parameter name="value">n + 1</parameter></agent>`
	ticking = `<agent name="tick" class="expr" period="100ms" container="a" history="full">
	  <input name="tick" as="n"/><parameter name="value">n + 1</parameter>
	</agent>`
)

// A soak is the part of a chaos run that -chaos.soak adds. Its model, the site, is recorded, and uses
// the connectors that the rest of the run does not.
type soak struct {
	c          *cluster
	a          *node
	peers      *peers
	rollbacks  atomic.Int64
	recordings []string
	fetched    time.Time
	// historic counts the samples that were found in the history.
	historic int
}

// forbidSkipping fails a test that lacks a server, a browser or root.
func forbidSkipping(t *testing.T) {
	t.Cleanup(func() {
		if t.Skipped() {
			t.Error("a soak may leave nothing out")
		}
	})
}

func (c *cluster) newSoak() *soak {
	c.t.Helper()
	s := &soak{c: c, a: c.nodes[0], peers: c.startPeers()}
	s.a.fillStores()
	s.apply()
	s.apply(spare)
	s.peers.awaitArrivals()
	s.fetched = time.Now()
	return s
}

func (s *soak) apply(more ...string) {
	s.c.t.Helper()
	agents := append(s.peers.agents(), ticking, sum("total", "tick", "value"))
	s.c.sh.Write("site.xml", `<model name="site" record="2m">`+strings.Join(append(agents, more...), "\n")+"</model>")
	s.a.do("apply", "site.xml")
}

// command moves a connector, or goes to the site's other version.
func (s *soak) command(random *rand.Rand, n *node) {
	if random.IntN(4) > 0 {
		_, _ = n.try("move", "site/"+pick(random, siteConnectors), pick(random, s.c.nodes).name)
	} else if _, err := n.try("rollback", "site"); err == nil {
		s.rollbacks.Add(1)
	} else if refused(err) {
		s.c.t.Errorf("a sound rollback was refused: %v", err)
	}
	time.Sleep(time.Second)
}

// mended fetches the history and the recording each minute, since a full disk deletes them.
func (s *soak) mended() {
	s.c.t.Helper()
	s.a.wantExactFrom("site/total", 0)
	if time.Since(s.fetched) >= time.Minute {
		s.fetch()
	}
}

func (s *soak) fetch() {
	s.c.t.Helper()
	since := time.Since(s.fetched).Round(time.Second).String()
	s.fetched = time.Now()
	file := filepath.Join(s.c.sh.Logs, fmt.Sprintf("site-%02d.rec", len(s.recordings)))
	s.c.await("the recording", func() error {
		_, err := s.a.try("recording", "site", "--since", since, "--output", file)
		return err
	})
	s.recordings = append(s.recordings, file)
	samples, err := judgeHistory(s.a.process.Client.OK("history", "site/tick", "--since", since).Stdout)
	s.c.must(err)
	s.historic += samples
}

// check needs a whole cluster, which gets no further commands.
func (s *soak) check() {
	t := s.c.t
	t.Helper()
	if s.rollbacks.Load() == 0 {
		t.Error("no rollback has succeeded")
	}
	s.checkRollback()
	last := s.a.awaitValue("site/tick", "value", present)["value"].Float()
	s.a.wantExactFrom("site/total", last)
	s.peers.check(int(last))
	s.fetch()
	if s.historic == 0 {
		t.Error("the history had no samples")
	}
	t.Logf("the site has had %d rollbacks, and its history had %d samples for %v ticks", s.rollbacks.Load(), s.historic, last)
}

// checkRollback removes an agent, and wants it back with its state.
func (s *soak) checkRollback() {
	s.c.t.Helper()
	s.apply(spare)
	before := s.a.awaitValue("site/spare", "value", atLeast(50))["value"].Float()
	s.apply()
	s.a.do("rollback", "site")
	if after := s.a.awaitValue("site/spare", "value", present)["value"].Float(); after < before {
		s.c.t.Errorf("site/spare had counted to %v, and a rollback has brought it back with %v", before, after)
	}
}

// replay wants each piece of the recording to give just what the cluster gave.
func (s *soak) replay() {
	t := s.c.t
	t.Helper()
	for _, file := range s.recordings {
		r := s.c.sh.Run("replay", file)
		if t.Logf("%s:\n%s%s", filepath.Base(file), r.Stdout, r.Stderr); r.Code != 0 || !strings.Contains(r.Stdout, "identical") {
			t.Errorf("the replay of %s is not identical", file)
		}
	}
}

// judgeHistory counts a counter's samples. They must rise by one, except across a declared gap.
func judgeHistory(csv string) (samples int, err error) {
	before, gap := 0.0, true
	for row := range strings.Lines(csv) {
		cells := strings.Split(row, ",")
		if len(cells) < 3 || cells[2] != "good" {
			gap = gap || len(cells) > 2 && cells[2] == "gap"
			continue
		}
		value, err := strconv.ParseFloat(cells[1], 64)
		if err != nil || value <= before || !gap && value != before+1 {
			return samples, fmt.Errorf("the history has %s after %v", cells[1], before)
		}
		before, gap, samples = value, false, samples+1
	}
	return samples, nil
}

func TestTheCheckOfHistoryFindsAHiddenGap(t *testing.T) {
	for rows, want := range map[string]string{
		"t,5,good,\n":           "2 <nil>",
		"t,,gap,1\nt,9,good,\n": "2 <nil>",
		"t,6,good,\n":           "1 the history has 6 after 4",
		"t,,gap,1\nt,4,good,\n": "1 the history has 4 after 4",
	} {
		if got := fmt.Sprint(judgeHistory("time,value,value_quality,gap\nt,4,good,\n" + rows)); got != want {
			t.Errorf("for %q: got %s, want %s", rows, got, want)
		}
	}
}
