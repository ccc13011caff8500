package main

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"
)

const (
	inTopic  = "bench/in"
	outTopic = "bench/out"
	// threshold is the temperature above which a message is passed on.
	threshold = 50
	// finestGap is the shortest sleep between writes; messages that fall due within it go together.
	finestGap = 50 * time.Microsecond
)

// temperature is above the threshold for even ids only.
func temperature(id int) float64 {
	offset := float64(id%160+1) / 4
	if id%2 == 0 {
		return threshold + offset
	}
	return threshold - offset
}

// A burst is the outcome of sending at one rate.
type burst struct {
	sent, lost int
	// length is the schedule's; sending ends with the last input, and took with the last output.
	length, sending, took time.Duration
	// latencies are in microseconds.
	latencies []float64
}

// A ledger checks the outputs of a burst. Ids go on from one burst to the next.
type ledger struct {
	first int
	// times has each input's t, until its output has arrived.
	times     []int64
	latencies []float64
	err       error
}

const answered = -1

// enter checks an output that arrived at now, in microseconds.
func (l *ledger) enter(payload []byte, now int64) error {
	var m struct {
		ID   int     `json:"id"`
		T    int64   `json:"t"`
		Temp float64 `json:"temp"`
	}
	if err := json.Unmarshal(payload, &m); err != nil {
		return fmt.Errorf("output %q: %w", payload, err)
	}
	i := m.ID - l.first
	switch {
	case m.ID%2 != 0 || i >= len(l.times) || !near(m.Temp, temperature(m.ID)*1.8+32):
		return fmt.Errorf("wrong output %s", payload)
	case i < 0: // an earlier burst has counted it as lost
		return nil
	case l.times[i] != m.T:
		return fmt.Errorf("output %s came twice, or has the wrong time", payload)
	}
	l.times[i] = answered
	l.latencies = append(l.latencies, float64(now-m.T))
	return nil
}

// A load publishes inputs on one connection, and checks the outputs on another.
type load struct {
	ctx      context.Context
	in, out  net.Conn
	epoch    time.Time
	receiver sync.WaitGroup

	mu sync.Mutex
	ledger
}

func newLoad(ctx context.Context, broker string) (*load, error) {
	in, err := dialMQTT(broker)
	if err != nil {
		return nil, err
	}
	out, err := dialMQTT(broker, outTopic)
	if err != nil {
		return nil, errors.Join(err, in.Close())
	}
	l := &load{ctx: ctx, in: in, out: out, epoch: time.Now()}
	l.receiver.Go(l.receive)
	return l, nil
}

func (l *load) close() {
	_, _ = l.in.Close(), l.out.Close()
	l.receiver.Wait()
}

func dialMQTT(broker string, topics ...string) (net.Conn, error) {
	conn, err := net.Dial("tcp", broker)
	if err != nil {
		return nil, err
	}
	requests := []packets.ControlPacket{&packets.ConnectPacket{
		FixedHeader:  packets.FixedHeader{MessageType: packets.Connect},
		ProtocolName: "MQTT", ProtocolVersion: 4, CleanSession: true, ClientIdentifier: rand.Text(),
	}}
	if len(topics) > 0 {
		requests = append(requests, &packets.SubscribePacket{
			FixedHeader: packets.FixedHeader{MessageType: packets.Subscribe, Qos: 1},
			MessageID:   1, Topics: topics, Qoss: make([]byte, len(topics)),
		})
	}
	for _, request := range requests {
		if err = cmp.Or(conn.SetDeadline(time.Now().Add(10*time.Second)), request.Write(conn)); err == nil {
			_, err = packets.ReadPacket(conn)
		}
		if err != nil {
			return nil, errors.Join(fmt.Errorf("connecting to the broker: %w", err), conn.Close())
		}
	}
	return conn, conn.SetDeadline(time.Time{})
}

func (l *load) now() int64 { return time.Since(l.epoch).Microseconds() }

func (l *load) receive() {
	r := bufio.NewReaderSize(l.out, 1<<16)
	for err := error(nil); err == nil; {
		var packet packets.ControlPacket
		packet, err = packets.ReadPacket(r)
		now := l.now()
		l.mu.Lock()
		if message, ok := packet.(*packets.PublishPacket); ok && err == nil {
			err = l.enter(message.Payload, now)
		}
		l.err = err
		l.mu.Unlock()
	}
}

// probe succeeds once the engine answers.
func (l *load) probe() error {
	b, err := l.send(200, 10*time.Millisecond)
	if err == nil && b.lost > 0 {
		return errors.New("the engine does not answer")
	}
	return err
}

// send publishes at an even pace, and waits for the outputs until they have stopped coming.
func (l *load) send(rate float64, length time.Duration) (burst, error) {
	b := burst{sent: int(rate*length.Seconds()/2+0.5) * 2, length: length}
	l.mu.Lock()
	first := l.first + len(l.times)
	l.first, l.times, l.latencies = first, make([]int64, 0, b.sent), make([]float64, 0, b.sent/2)
	l.mu.Unlock()
	began := time.Now()
	if err := l.publish(first, b.sent, time.Duration(float64(time.Second)/rate)); err != nil {
		return b, err
	}
	b.sending = time.Since(began)
	for progress := time.Now(); ; time.Sleep(time.Millisecond) {
		l.mu.Lock()
		latencies, err := l.latencies, cmp.Or(l.err, l.ctx.Err())
		l.mu.Unlock()
		if len(latencies) > len(b.latencies) {
			progress = time.Now()
		}
		b.latencies, b.lost, b.took = latencies, b.sent/2-len(latencies), progress.Sub(began)
		if err != nil || b.lost == 0 || time.Since(progress) > 2*time.Second {
			return b, err
		}
	}
}

func (l *load) publish(first, count int, gap time.Duration) error {
	began := time.Now()
	if err := l.in.SetWriteDeadline(began.Add(time.Duration(count)*gap + time.Minute)); err != nil {
		return err
	}
	w := bufio.NewWriterSize(l.in, 1<<16)
	message := packets.PublishPacket{FixedHeader: packets.FixedHeader{MessageType: packets.Publish}, TopicName: inTopic}
	for i := 0; ; nap(max(finestGap, time.Duration(i)*gap-time.Since(began))) {
		for due := min(count, int(time.Since(began)/gap)+1); i < due; i++ {
			now := l.now()
			l.mu.Lock()
			l.times = append(l.times, now)
			l.mu.Unlock()
			message.Payload = appendInput(message.Payload[:0], first+i, now)
			if err := message.Write(w); err != nil {
				return err
			}
		}
		if err := cmp.Or(w.Flush(), l.ctx.Err()); err != nil || i == count {
			return err
		}
	}
}

func appendInput(p []byte, id int, t int64) []byte {
	p = strconv.AppendInt(append(p, `{"id":`...), int64(id), 10)
	p = strconv.AppendInt(append(p, `,"t":`...), t, 10)
	p = strconv.AppendFloat(append(p, `,"temp":`...), temperature(id), 'f', -1, 64)
	return append(p, '}')
}
