package session

import (
	"testing"
	"time"
)

func TestOnlyHeavyTrafficIsPaced(t *testing.T) {
	var p pacer
	now := time.Unix(0, 0)
	for _, c := range []struct {
		messages, bytes int
		gap, want       time.Duration
	}{
		{1, 50, time.Millisecond, 0},
		{100, 5000, 100 * time.Millisecond, 0},
		{10, 500, time.Millisecond, readPause},
		{1000, 50_000, time.Millisecond, 0}, // the reader is behind
		{1, 50, time.Millisecond, 0},
	} {
		var got time.Duration
		for range 1000 {
			now, p.messages = now.Add(c.gap), p.messages+c.messages
			got = p.pause(now, c.bytes)
		}
		if got != c.want {
			t.Errorf("with %d messages every %s it pauses for %s, want %s", c.messages, c.gap, got, c.want)
		}
	}
}

func TestPacingEndsWithTheHeavyTraffic(t *testing.T) {
	p := pacer{since: time.Unix(0, 0), busy: true}
	for read := 1; read <= thinReads; read++ {
		p.messages++
		if paused := p.pause(p.since.Add(time.Duration(read)*readPause), 50) > 0; paused != (read < thinReads) {
			t.Errorf("at thin read %d, pausing is %v", read, paused)
		}
	}
}
