package main

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"
)

func failover(b *bench) error {
	trials := sized(b, 7, 1)
	for victim, role := range []string{"the leader", "a follower"} {
		var times []float64
		for i := range trials {
			// The kills fall in different phases of checkpoints and probes.
			lead := 1500*time.Millisecond + time.Duration(i)*time.Second/time.Duration(trials)
			took, err := killOwner(b, fmt.Sprintf("stamps-%d-%d", victim, i), victim, lead)
			if err != nil {
				return fmt.Errorf("killing %s: %w", role, err)
			}
			times = append(times, took.Seconds()*1e3)
		}
		b.report(
			millisRow(fmt.Sprintf("SIGKILL of %s until its agent steps elsewhere, worst of %d", role, trials), slices.Max(times), 3000),
			millisRow("the same, median", median(times), 0),
		)
	}
	return nil
}

// killOwner kills a node of a new cluster, whose node 0 is the leader, once it has had a stamper for a while.
func killOwner(b *bench, name string, victim int, lead time.Duration) (took time.Duration, err error) {
	c, err := b.formWithPlugin(3)
	if err != nil {
		return 0, err
	}
	defer c.disband()
	if err := c.leaderFirst(); err != nil {
		return 0, err
	}
	owner, source := c.nodes[victim], c.nodes[2]
	if err := c.deploy(model("m", counter(source, slowPeriod), stamper(name))); err != nil {
		return 0, err
	}
	if err := cmp.Or(c.command("move", "m/"+name, owner.name), b.sleep(lead)); err != nil {
		return 0, err
	}
	before, err := b.stamps(name)
	if err != nil {
		return 0, err
	}
	last, killed := before[len(before)-1], time.Now()
	owner.kill()
	err = b.await(source.process, func() error {
		stamps, err := b.stamps(name)
		i := slices.IndexFunc(stamps, func(s stamp) bool { return s.pid != last.pid && s.wall.After(killed) })
		if i < 0 || stamps[len(stamps)-1].step <= last.step {
			return cmp.Or(err, errors.New("the agent has not gone on elsewhere"))
		}
		took = stamps[i].wall.Sub(killed)
		return nil
	})
	return took, err
}

func calm(b *bench) error {
	length := cmp.Or(b.calmFor, sized(b, 10*time.Minute, 2*time.Second))
	peer, err := b.build(b.ctx, peerPackage)
	if err != nil {
		return err
	}
	c, err := b.form(3)
	if err != nil {
		return err
	}
	const stages = 30
	if err := c.deploy(spreadChain(stages)); err != nil {
		return err
	}
	spinners := make([]*process, runtime.NumCPU())
	for i := range spinners {
		if spinners[i], err = b.start(nil, peer, "spin"); err != nil {
			return err
		}
	}
	var failovers, elections int
	cores, err := coresDuring(func() (err error) {
		failovers, elections, err = c.countUpsets(length)
		return err
	}, spinners...)
	if err != nil {
		return err
	}
	if err := c.finishChain(stages); err != nil {
		return err
	}
	b.report(
		row{measure: fmt.Sprintf("false failovers in %v", length), figure: grouped(failovers), target: "0", met: met(failovers == 0)},
		row{measure: "changes of leader", figure: grouped(elections)},
		row{measure: fmt.Sprintf("CPU of each of %d busy processes, median", len(cores)), figure: fmt.Sprintf("%.2f core", median(cores))},
	)
	return nil
}

// countUpsets looks once a second for agents with a new epoch, and for a new leader.
func (c *cluster) countUpsets(length time.Duration) (failovers, elections int, err error) {
	epochs, leader := map[string]uint64{}, ""
	for end := time.Now().Add(length); ; {
		status, err := c.survey()
		if err != nil || len(status.Models) != 1 {
			return 0, 0, cmp.Or(err, errors.New("the model is gone"))
		}
		moved := false
		for _, a := range status.Models[0].Agents {
			was, known := epochs[a.Name]
			moved, epochs[a.Name] = moved || known && was != a.Epoch, a.Epoch
		}
		if moved {
			failovers++
		}
		if leader != "" && status.Leader != "" && status.Leader != leader {
			elections++
		}
		if leader = cmp.Or(status.Leader, leader); time.Now().After(end) {
			return failovers, elections, nil
		}
		if err := c.sleep(time.Second); err != nil {
			return 0, 0, err
		}
	}
}

func move(b *bench) error {
	c, err := b.formWithPlugin(3)
	if err != nil {
		return err
	}
	if err := c.deploy(model("m", counter(c.nodes[0], fastPeriod), stamper("stamps"))); err != nil {
		return err
	}
	// The first move only brings the agent to a known node. Move i lasts from marks[i] to marks[i+1].
	moves := sized(b, 20, 3)
	var marks []time.Time
	for i := range moves + 1 {
		if err := cmp.Or(c.command("move", "m/stamps", c.nodes[1+i%2].name), b.sleep(300*time.Millisecond)); err != nil {
			return err
		}
		marks = append(marks, time.Now())
	}
	if err := c.command("stop", "m"); err != nil {
		return err
	}
	stamps, err := b.finalStamps("stamps")
	if err != nil {
		return err
	}
	gaps, handovers := make([]float64, moves), 0
	for i, s := range stamps[1:] {
		if next, _ := slices.BinarySearchFunc(marks, s.wall, time.Time.Compare); next > 0 && next <= moves {
			gaps[next-1] = max(gaps[next-1], s.wall.Sub(stamps[i].wall).Seconds()*1e3)
			if s.pid != stamps[i].pid {
				handovers++
			}
		}
	}
	if handovers != moves {
		return fmt.Errorf("the agent changed its process %d times in %d moves", handovers, moves)
	}
	b.report(
		millisRow(fmt.Sprintf("longest gap between two steps at 1 kHz, worst of %d moves", moves), slices.Max(gaps), 50),
		millisRow("the same, median", median(gaps), 0),
	)
	return nil
}
