package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"
)

const (
	// brokerWindow is how many unacknowledged messages Mosquitto allows by default.
	brokerWindow = 20
	outboxTarget = 2_000
)

func outbox(b *bench) error {
	syncs, err := syncRate(b.path("probe"), sized(b, 2*time.Second, 100*time.Millisecond))
	if err != nil {
		return err
	}
	broker, err := startBroker(b)
	if err != nil {
		return err
	}
	allowed := syncs * brokerWindow
	count := sized(b, int(min(100_000, 5*allowed)), 500)
	for _, nodes := range []int{1, 3} {
		c, err := b.form(nodes)
		if err != nil {
			return err
		}
		rate, err := c.outboxRate(broker.addr, count)
		if c.disband(); err != nil {
			return err
		}
		b.report(row{
			measure: fmt.Sprintf("QoS 1 messages a second, in a cluster of %d", nodes), figure: grouped(rate),
			peer:   fmt.Sprintf("%s syncs a second × %d = %s", grouped(syncs), brokerWindow, grouped(allowed)),
			target: "≥ 2,000, or 80% of the syncs' rate", met: met(rate >= min(outboxTarget, 0.8*allowed)),
		})
	}
	b.note("The time runs from the first message sent until a reader of the subscriber has had the last. All nodes share one disk.")
	return nil
}

// syncRate returns how often a second a small append can be made durable.
func syncRate(path string, length time.Duration) (float64, error) {
	f, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	group, syncs, began := make([]byte, 1024), 0.0, time.Now()
	for ; err == nil && time.Since(began) < length; syncs++ {
		if _, err = f.Write(group); err == nil {
			err = f.Sync()
		}
	}
	return syncs / time.Since(began).Seconds(), errors.Join(err, f.Close(), os.Remove(path))
}

// outboxRate has a subscriber take count messages, and sees that each comes once and in order.
func (c *cluster) outboxRate(broker string, count int) (float64, error) {
	topic, at := fmt.Sprint(inTopic, len(c.nodes)), parameter("broker", broker)
	if err := c.deploy(model("outbox",
		pinned(c.nodes[0], agent("in", "mqtt.subscribe", 0, at, parameter("topic", topic), parameter("qos", "1"))),
		pinned(c.nodes[0], agent("check", "expr", 0, input("in", "value", "n"), input("check", "value", "last"),
			parameter("value", "n == last + 1 ? n : last"))),
	)); err != nil {
		return 0, err
	}
	// The first message is retained, and so is there when the subscriber is.
	if err := publishNumbers(broker, topic, 1, 1); err != nil {
		return 0, err
	}
	if err := c.awaitSteps(1); err != nil {
		return 0, err
	}
	began := time.Now()
	if err := publishNumbers(broker, topic, 2, count+1); err != nil {
		return 0, err
	}
	if err := c.awaitSteps(count + 1); err != nil {
		return 0, err
	}
	rate := float64(count) / time.Since(began).Seconds()
	text, err := c.client("get", "outbox/check", "--json", "--addr", c.nodes[0].HTTP)
	var got struct{ Value struct{ Value float64 } }
	if err = errors.Join(err, json.Unmarshal([]byte(text), &got)); err == nil && got.Value.Value != float64(count+1) {
		err = fmt.Errorf("of %d messages, only the first %v came in order", count+1, got.Value.Value)
	}
	return rate, err
}

func (c *cluster) awaitSteps(steps int) error {
	return c.await(c.nodes[0].process, func() error {
		all, err := c.agents(1)
		if in, check := all.agent("in"), all.agent("check"); err == nil && (check.Steps != uint64(steps) || in.Outage != "") {
			err = fmt.Errorf("%d of %d messages have come; outage: %q", check.Steps, steps, in.Outage)
		}
		return err
	})
}

// publishNumbers sends some numbers at QoS 1, and returns once the broker has acknowledged them.
func publishNumbers(broker, topic string, first, last int) error {
	conn, err := dialMQTT(broker)
	if err != nil {
		return err
	}
	defer conn.Close()
	const pubackSize = 4
	acknowledged := make(chan error, 1)
	go func() {
		_, err := io.CopyN(io.Discard, conn, int64(pubackSize*(last-first+1)))
		acknowledged <- err
	}()
	out, err := bufio.NewWriter(conn), conn.SetDeadline(time.Now().Add(time.Minute))
	for n := first; n <= last && err == nil; n++ {
		err = (&packets.PublishPacket{
			FixedHeader: packets.FixedHeader{MessageType: packets.Publish, Qos: 1, Retain: n == 1},
			TopicName:   topic, MessageID: uint16(n%0xffff + 1), Payload: strconv.AppendInt(nil, int64(n), 10),
		}).Write(out)
	}
	return errors.Join(err, out.Flush(), <-acknowledged)
}
