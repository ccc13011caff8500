package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const featurePackage = "github.com/tsdlplatform/tsdl-platform/managers/feature"

func upgrade(b *bench) error {
	next := b.path("platform-next")
	linking := fmt.Sprintf("-ldflags=-X %s.ahead=1 -X %s/cli.release=next", featurePackage, platformPackage)
	if _, err := goCommand(b.ctx, "build", linking, "-o", next, platformPackage); err != nil {
		return err
	}
	c, err := b.formWithPlugin(3)
	if err != nil {
		return err
	}
	defer c.disband()
	stampers, err := c.deployLoad(sized(b, 1000, 100))
	if err != nil {
		return err
	}
	before, err := c.survey()
	if err != nil {
		return err
	}
	began, longestStop := time.Now(), time.Duration(0)
	for i := range c.nodes {
		if status, err := c.survey(); err != nil || status.Level != before.Level {
			return cmp.Or(err, fmt.Errorf("the level is %d with %d nodes upgraded", status.Level, i))
		}
		took, err := c.replace(i, next)
		if err != nil {
			return err
		}
		longestStop = max(longestStop, took)
	}
	ended := time.Now()
	if err := b.await(c.nodes[0].process, func() error {
		status, err := c.survey()
		if err == nil && status.Level != before.Level+1 {
			err = fmt.Errorf("the level is still %d", status.Level)
		}
		return err
	}); err != nil {
		return err
	}
	if err := c.command("stop", "m"); err != nil {
		return err
	}
	var gaps []float64
	for _, name := range stampers {
		gap, err := b.longestGap(name, began, ended)
		if err != nil {
			return err
		}
		gaps = append(gaps, gap.Seconds()*1e3)
	}
	b.report(
		millisRow(fmt.Sprintf("longest gap between two steps at 1 kHz, worst of %d agents", len(gaps)), slices.Max(gaps), 100),
		millisRow("from SIGTERM until the node has ended, worst of 3", longestStop.Seconds()*1e3, 0),
	)
	return nil
}

// deployLoad runs a counter and some agents at 10 ms, none of them pinned. Each node gets two stampers that read the counter,
// one of them exclusive. It returns their names.
func (c *cluster) deployLoad(size int) (stampers []string, err error) {
	counting := func(name string, period time.Duration) string {
		return agent(name, "expr", period, fmt.Sprintf(`<input name=%q as="n" initial="0"/>`, name), parameter("value", "n + 1"))
	}
	elements := []string{counting("count", fastPeriod)}
	for i := range size {
		elements = append(elements, counting(fmt.Sprint("load", i), 10*time.Millisecond))
	}
	for _, n := range c.nodes {
		stampers = append(stampers, "plain-"+n.name, "exclusive-"+n.name)
		elements = append(elements, stamper("plain-"+n.name), strings.Replace(stamper("exclusive-"+n.name), "<agent ", `<agent exclusive="true" `, 1))
	}
	if err := c.deploy(model("m", elements...)); err != nil {
		return nil, err
	}
	for i, name := range stampers {
		if err := c.command("move", "m/"+name, c.nodes[i/2].name); err != nil {
			return nil, err
		}
	}
	return stampers, c.sleep(2 * time.Second)
}

// replace restarts a node with another program, and waits until all are ready. It returns how long the old one took to end.
func (c *cluster) replace(i int, program string) (time.Duration, error) {
	old, began := c.nodes[i], time.Now()
	if err := old.stop(); err != nil {
		return 0, err
	}
	took := time.Since(began)
	if err := os.Remove(filepath.Join(c.dir, old.name, "addresses.json")); err != nil {
		return 0, err
	}
	measured := c.binary
	c.binary = program
	defer func() { c.binary = measured }()
	started, err := c.startNode(c.dir, old.name, c.flags)
	if err != nil {
		return 0, err
	}
	c.nodes[i] = started
	return took, cmp.Or(c.command("ready", "--all", "--wait", "1m"), c.sleep(time.Second))
}

// longestGap is for a stamper that has ended. It must have had each sample once, and have stepped throughout some time.
func (b *bench) longestGap(name string, from, to time.Time) (longest time.Duration, err error) {
	stamps, err := b.finalStamps(name)
	if err != nil {
		return 0, err
	}
	if stamps[0].wall.After(from) || stamps[len(stamps)-1].wall.Before(to) {
		return 0, fmt.Errorf("agent %q has not stepped from before the upgrade until after it", name)
	}
	for i, s := range stamps[1:] {
		if s.wall.After(from) && stamps[i].wall.Before(to) {
			longest = max(longest, s.wall.Sub(stamps[i].wall))
		}
	}
	return longest, nil
}
