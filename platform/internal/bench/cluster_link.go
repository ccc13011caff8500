package main

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"
)

func oneLink(b *bench) error {
	c, err := b.formWithPlugin(2)
	if err != nil {
		return err
	}
	var rates []float64
	for range sized(b, 3, 1) {
		rate, err := linkRate(c, sized[uint64](b, 10_000_000, 100_000))
		if err != nil {
			return err
		}
		rates = append(rates, rate)
	}
	length := sized(b, 10*time.Second, time.Second)
	added, err := linkLatency(c, length)
	if err != nil {
		return err
	}
	bare, err := bareHop(b, length)
	if err != nil {
		return err
	}
	rate := median(rates)
	b.report(
		row{measure: "samples a second in virtual time, apply included", figure: grouped(rate), target: "≥ 1,000,000", met: met(rate >= 1e6)},
		row{
			measure: "median added latency at 1,000 a second", figure: micros(median(added)), peer: "bare TCP " + micros(median(bare)),
			target: "≤ 3 × bare TCP", met: met(median(added) <= 3*median(bare)),
		},
	)
	b.note("Added latency is the wall time at which a reader on the other node steps, less that at which its twin on the " +
		"producer's node does. The bare hop runs from just before a write to just after the read in another process.")
	return nil
}

func linkRate(c *cluster, samples uint64) (float64, error) {
	check := agent("check", "assert", 0, input(link(0), "value", "x"), parameter("that", "x == t"))
	text := model("rate", pinned(c.nodes[0], chainOf(0, exprStage, time.Millisecond, 0)), pinned(c.nodes[1], check))
	text = strings.Replace(text, "<model ", fmt.Sprintf(`<model duration="%dms" `, samples), 1)
	began := time.Now()
	if err := c.deploy(text, "--virtual"); err != nil {
		return 0, err
	}
	for {
		status, err := c.survey()
		if err != nil || len(status.Models) != 1 {
			return 0, cmp.Or(err, errors.New("the model is gone"))
		}
		if m, took := status.Models[0], time.Since(began); m.Ended {
			if checked := tally(m.Agents).agent("check").Steps; checked != samples || m.Error != "" {
				return 0, fmt.Errorf("%d of %d samples arrived: %s", checked, samples, m.Error)
			}
			return float64(samples) / took.Seconds(), c.command("stop", "rate")
		}
		if err := c.sleep(25 * time.Millisecond); err != nil {
			return 0, err
		}
	}
}

// linkLatency returns, for each sample, how many microseconds later it was seen on the other node.
func linkLatency(c *cluster, length time.Duration) (added []float64, err error) {
	here, there := c.nodes[0], c.nodes[1]
	if err := c.deploy(model("latency", counter(here, fastPeriod), pinned(here, stamper("near")), pinned(there, stamper("far")))); err != nil {
		return nil, err
	}
	if err := cmp.Or(c.sleep(length), c.command("stop", "latency")); err != nil {
		return nil, err
	}
	local, localErr := c.finalStamps("near")
	remote, remoteErr := c.finalStamps("far")
	for i := range min(len(local), len(remote)) {
		added = append(added, remote[i].wall.Sub(local[i].wall).Seconds()*1e6)
	}
	return added, cmp.Or(localErr, remoteErr)
}

// bareHop returns the microseconds that each message takes to another process, at 1,000 a second.
func bareHop(b *bench, length time.Duration) (hops []float64, err error) {
	peer, err := b.build(b.ctx, peerPackage)
	if err != nil {
		return nil, err
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	var out strings.Builder
	p, err := b.start(&out, peer, "hop", listener.Addr().String())
	if err := cmp.Or(err, listener.SetDeadline(time.Now().Add(time.Minute))); err != nil {
		return nil, err
	}
	conn, err := listener.Accept()
	if err != nil {
		return nil, err
	}
	messages, due := int(length/fastPeriod), time.Now()
	for i := 0; i < messages && err == nil; i++ {
		for due = due.Add(fastPeriod); time.Now().Before(due); {
			nap(time.Until(due))
		}
		_, err = conn.Write(binary.BigEndian.AppendUint64(nil, uint64(time.Now().UnixNano())))
	}
	if err := cmp.Or(err, conn.Close(), p.wait()); err != nil {
		return nil, err
	}
	for field := range strings.FieldsSeq(out.String()) {
		ns, err := strconv.ParseFloat(field, 64)
		if err != nil {
			return nil, err
		}
		hops = append(hops, ns/1e3)
	}
	if len(hops) != messages {
		return nil, fmt.Errorf("%d of %d messages made the bare hop", len(hops), messages)
	}
	return hops, nil
}
