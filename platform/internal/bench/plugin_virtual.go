package main

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"os"
	"time"
)

// pluginVirtualLoop has the loop of pluginLoop, in which no exchange can hold more than one instant.
func pluginVirtualLoop(b *bench) error {
	path, err := b.plugin()
	if err != nil {
		return err
	}
	loop := pluginElement(path) +
		agent("here", "expr", time.Millisecond, input("there", "value", "x"), parameter("value", "x + 1")) +
		agent("there", pluginStage.class, time.Millisecond, input("here", "value", "x"), parameter("gain", "1")) +
		agent("check", "assert", 0, input("there", "value", "x"), parameter("that", "abs(x - 2 * (1000 * t + 1)) < 0.5"))
	instants := sized[uint64](b, 200_000, 5_000)
	bare, err := bareRoundTrips(b, instants/2)
	if err != nil {
		return err
	}
	for _, variant := range []struct{ name, sink string }{{"", ""}, {" with a CSV file", recorder("there", "out.csv", 0)}} {
		if err := b.write("model.xml", model("loop", loop, variant.sink)); err != nil {
			return err
		}
		rate, err := loopRate(b, instants)
		if err != nil {
			return err
		}
		b.report(row{
			measure: "instants a second" + variant.name + ", net of the start", figure: grouped(rate),
			peer: grouped(bare) + " bare round trips",
		})
	}
	return nil
}

// loopRate sets runs of model.xml against runs of a single instant.
func loopRate(b *bench, instants uint64) (float64, error) {
	seconds := map[uint64][]float64{}
	for range sized(b, 3, 1) {
		for _, n := range []uint64{1, instants} {
			c, err := b.simulate("model.xml", "--for", fmt.Sprintf("%dms", n), "--stats", statsFile)
			if err != nil {
				return 0, err
			}
			t, err := b.stats()
			if err != nil {
				return 0, err
			}
			if checked := t.agent("check").Steps; checked != n {
				return 0, fmt.Errorf("%d of the loop's %d values arrived", checked, n)
			}
			seconds[n] = append(seconds[n], c.wall.Seconds())
		}
	}
	return float64(instants-1) / (median(seconds[instants]) - median(seconds[1])), nil
}

// bareRoundTrips returns how often in a second a short message goes to another process and back, over a Unix socket.
func bareRoundTrips(b *bench, trips uint64) (float64, error) {
	peer, err := b.build(b.ctx, peerPackage)
	if err != nil {
		return 0, err
	}
	address := &net.UnixAddr{Name: fmt.Sprint("@tsdl-bench-", os.Getpid())} // a path could be too long
	listener, err := net.ListenUnix("unix", address)
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	p, err := b.start(nil, peer, "echo", address.Name)
	if err := cmp.Or(err, listener.SetDeadline(time.Now().Add(time.Minute))); err != nil {
		return 0, err
	}
	conn, err := listener.Accept()
	if err != nil {
		return 0, err
	}
	message, began := make([]byte, 128), time.Now()
	for i := uint64(0); i < trips && err == nil; i++ {
		if _, err = conn.Write(message); err == nil {
			_, err = io.ReadFull(conn, message)
		}
	}
	rate := float64(trips) / time.Since(began).Seconds()
	return rate, cmp.Or(err, conn.Close(), p.wait())
}
