package channel

import (
	"runtime"
	"testing"
	"time"
)

func TestASpinnerStopsWhenItDoesNotPayAndTriesAgain(t *testing.T) {
	const waits = 100_000
	s := spinner{places: 1, credit: maxCredit}
	spins := func(took time.Duration) (n int) {
		for range waits {
			if s.wants() {
				s.account(took)
				n++
			}
		}
		return n
	}
	for _, took := range []time.Duration{maxSpin, 3 * time.Millisecond} {
		if lost := time.Duration(spins(took)) * took; lost > 2*waits*sleepCredit {
			t.Errorf("spins of %v lost %v in %d waits", took, lost, waits)
		}
	}
	s.account(time.Hour) // the process was frozen
	if n := spins(time.Microsecond); n < waits*9/10 {
		t.Errorf("only %d of %d quick waits were spins", n, waits)
	}
}

func TestNothingSpinsUnaskedOrOnOneCore(t *testing.T) {
	var c Channel
	if c.spinner.wants() {
		t.Error("it spins unasked")
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	if c.AllowSpinning(); c.spinner.wants() {
		t.Error("it spins on one core")
	}
}
