package storage

import (
	"encoding/binary"
	"errors"
	"os"
	"regexp"
	"strconv"
	"testing"
	"time"
)

// watchedFleet returns a function that writes a second's worth of data of 1,000 watched agents.
func watchedFleet(t testing.TB, s *Store) func() {
	attributes, history, checkpoint := fleet(1000, noise(40)), fleet(1000, noise(250)), fleet(1000, noise(200))
	var second uint64
	return func() {
		for range 10 {
			must(t, errors.Join(s.PutAttributes("r", attributes), s.AppendHistory("r", history)))
		}
		second++
		binary.LittleEndian.PutUint64(checkpoint[0].Data, second)
		must(t, s.PutCheckpoint("r", checkpoint))
	}
}

func TestOldVersionsGoAway(t *testing.T) {
	s := open(t)
	second := watchedFleet(t, s)
	for range 15 {
		second()
	}
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		var keys, size uint32
		for _, table := range append(s.db.badger.Tables(), s.history.ring.db.badger.Tables()...) {
			keys, size = keys+table.KeyCount, size+table.OnDiskSize
		}
		// 166,000 keys and 50 MB were written. Compaction runs in the background, and leaves some slack.
		if keys <= 40_000 && size <= 2*historyBytes {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("the tables hold %d keys in %d bytes", keys, size)
		}
	}
}

// BenchmarkWatchedSecond also reports the process's peak resident memory, on Linux.
// With -benchtime 600x it is ten minutes in compressed time.
func BenchmarkWatchedSecond(b *testing.B) {
	second := watchedFleet(b, open(b))
	b.ReportAllocs()
	for b.Loop() {
		second()
	}
	status, _ := os.ReadFile("/proc/self/status")
	if peak := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status); peak != nil {
		kib, _ := strconv.ParseFloat(string(peak[1]), 64)
		b.ReportMetric(kib/1024, "peak-MiB")
	}
}

func BenchmarkOpen(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		s, err := Open()
		must(b, err)
		must(b, s.Close())
	}
}
