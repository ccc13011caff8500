package events

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/disk"
	"github.com/tsdlplatform/tsdl-platform/internal/disk/simdisk"
	"github.com/tsdlplatform/tsdl-platform/internal/harness"
	"github.com/tsdlplatform/tsdl-platform/managers"
)

var quiet = slog.New(slog.DiscardHandler)

func open(t *testing.T, d disk.Disk) *Journal {
	t.Helper()
	harness.Must(t, disk.MakeFolder(d, "/data"))
	j, err := Open(d, "/data", "a", time.Now, quiet)
	harness.Must(t, err)
	return j
}

// committed returns the events from one Seq to another, a second apart. Each has its Seq as its text.
func committed(first, last uint64) (events []managers.Event) {
	for seq := first; seq <= last; seq++ {
		events = append(events, managers.Event{ID: fmt.Sprint("c", seq), Seq: seq, Time: time.Unix(int64(seq), 0), Kind: "set", Model: "m", Text: fmt.Sprint(seq)})
	}
	return events
}

func texts(events []managers.Event) string {
	var all []string
	for _, e := range events {
		all = append(all, e.Text)
	}
	return strings.Join(all, " ")
}

// accounted adds up the events that a list has, and those that it only counts.
func accounted(list List) (n int) {
	for _, e := range list.Events {
		n += 1 + e.Omitted
	}
	for _, d := range list.Dropped {
		n += d.Count
	}
	return n
}

func TestAFloodPushesOutOnlyItsOwnEvents(t *testing.T) {
	t.Parallel()
	drive := simdisk.New()
	j, padding := open(t, drive.Mount()), strings.Repeat("x", 500)
	j.Keep(managers.Event{Kind: "apply", Model: "m", Text: "other-kind"})
	j.Keep(managers.Event{Kind: "set", Model: "m", Agent: "rare", Text: "other-agent"})
	j.Keep(managers.Event{Kind: "hold", Model: "n", Agent: "rare", Text: "other-model"})
	const flood = 8000
	for i := range flood {
		j.Keep(managers.Event{Kind: "set", Model: "m", Agent: "busy", Text: padding})
		j.Keep(managers.Event{Kind: "hold", Model: "m", Agent: fmt.Sprint("a", i), Text: padding})
		if i%50 == 0 {
			j.SaveOwn()
		}
	}
	j.Close()
	drive.Kill()
	for _, j := range []*Journal{j, open(t, drive.Mount())} {
		all := j.Read(Query{})
		if got := texts(all.Events[:3]); got != "other-kind other-agent other-model" {
			t.Errorf("the oldest events are %.100q", got)
		}
		if n := accounted(all); n != 2*flood+3 || len(all.Events) > 2*kindBytes/len(padding) {
			t.Errorf("it keeps %d events, and accounts for %d", len(all.Events), n)
		}
		if other := j.Read(Query{Model: "n"}); other.Dropped != nil {
			t.Errorf("another model is told of %v", other.Dropped)
		}
	}
	size, err := drive.Mount().Size("/data/" + FileName)
	if recorded := int64(2 * flood * 600); err != nil || size > 6*kindBytes || drive.Written() > 2*recorded {
		t.Errorf("for %d bytes of events, %d were written, and the file has %d (%v)", recorded, drive.Written(), size, err)
	}
}

func TestEventsThatComeTooFastAreCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := New("a", time.Now)
		const storm = 100_000
		for i := range storm {
			j.Record(managers.Event{Kind: managers.EventAlarm, Model: "m", Agent: "fleet", Key: fmt.Sprint(i)})
			j.Record(managers.Event{Kind: managers.EventRefused, Model: fmt.Sprint(i)})
			j.Record(managers.Event{Kind: managers.EventFailure, Model: "m", Agent: fmt.Sprint(i)})
		}
		time.Sleep(time.Millisecond)
		j.Record(managers.Event{Kind: managers.EventAlarmEnd, Model: "m", Agent: "fleet", Text: "last"})
		j.Record(managers.Event{Kind: managers.EventAlarm, Model: "m", Agent: "tank", Text: "rare"})
		j.Record(managers.Event{Kind: managers.EventRefused, By: "panel", Text: "known"})
		if got := texts(j.Read(Query{Since: time.Now()}).Events); got != "rare known" && got != "known rare" {
			t.Errorf("during the storm, others recorded %q", got)
		}
		if buckets := len(j.flood.buckets); buckets > 1200 {
			t.Errorf("the storm has made %d buckets", buckets)
		}
		time.Sleep(otherAllowance.every)
		all := j.Read(Query{})
		if n := accounted(all); n != 3*storm+3 || len(all.Events) > 1200 {
			t.Errorf("it keeps %d events, and accounts for %d", len(all.Events), n)
		}
		if ends := j.Read(Query{Kinds: []managers.EventKind{managers.EventAlarmEnd}}).Events; len(ends) != 1 || ends[0].Omitted != storm-1000 {
			t.Errorf("the storm's last event is %+v", ends)
		}
		time.Sleep(time.Hour)
		if j.collect(false); !j.flood.quiet() {
			t.Errorf("%d buckets are left", len(j.flood.buckets))
		}
	})
}

func TestAlarmsThatChatterHideNoOther(t *testing.T) {
	for name, alarm := range map[string]func(name string) managers.Event{
		"agents": func(name string) managers.Event { return managers.Event{Kind: "alarm", Agent: name, Text: name} },
		"keys": func(name string) managers.Event {
			return managers.Event{Kind: "alarm", Agent: "fleet", Key: name, Text: name}
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			j, recorded := New("a", time.Now), 0
			for second := range 100 {
				for i := range 1000 {
					j.Record(alarm(fmt.Sprint(i % 20)))
				}
				if recorded += 1000; second >= 97 {
					j.Record(alarm("rare"))
					recorded++
				}
				time.Sleep(time.Second)
				j.collect(false)
			}
			j.Close()
			if all := j.Read(Query{}); strings.Count(texts(all.Events), "rare") != 3 || accounted(all) != recorded {
				t.Errorf("among %s, it has %d of 3, and accounts for %d of %d", name, strings.Count(texts(all.Events), "rare"), accounted(all), recorded)
			}
		})
	}
}

func TestAnEventIsWrittenAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		drive := simdisk.New()
		j := open(t, drive.Mount())
		go j.Serve(t.Context())
		j.Record(managers.Event{Kind: managers.EventFailure, Text: "last"})
		synctest.Wait()
		drive.CutPower(rand.New(rand.NewPCG(1, 1)))
		if got := texts(open(t, drive.Mount()).Read(Query{}).Events); got != "last" {
			t.Errorf("after a crash, it has %q", got)
		}
	})
}

func TestEventsOutlastAFullDiskAndAPowerCut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		drive := simdisk.New()
		j := open(t, drive.Mount())
		ctx, cancel := context.WithCancel(t.Context())
		go j.Serve(ctx)
		for seq := uint64(1); seq <= 4; seq++ {
			drive.SetFull(seq%2 == 1)
			j.Copy(committed(1, seq))
			time.Sleep(3 * retryInterval)
		}
		cancel()
		synctest.Wait()
		j.Record(managers.Event{Kind: managers.EventAlarm, Text: "own"})
		j.SaveOwn()
		drive.CutPower(rand.New(rand.NewPCG(1, 1)))

		again := open(t, drive.Mount())
		again.Copy(committed(3, 5))
		if list := again.Read(Query{}); texts(list.Events) != "1 2 3 4 5 own" || list.Position.Number <= j.number {
			t.Errorf("it has %q, up to %v", texts(list.Events), list.Position)
		}
	})
}

func TestACommittedEventReplacesTheCopyThatWasKeptInDoubt(t *testing.T) {
	drive := simdisk.New()
	j := open(t, drive.Mount())
	j.Keep(managers.Event{ID: "c1", Kind: "set", Text: "in doubt"})
	j.SaveOwn()
	j.Copy(committed(1, 2))
	j.Keep(managers.Event{ID: "c2", Kind: "set", Text: "too late"})
	j.Close()
	for _, j := range []*Journal{j, open(t, drive.Mount())} {
		if got := texts(j.Read(Query{}).Events); got != "1 2" {
			t.Errorf("it has %q", got)
		}
	}
}

func wholeFile(events []managers.Event) []byte {
	j := New("a", func() time.Time { return time.Unix(1, 0) })
	j.Copy(events)
	return j.appendWhole(nil)
}

func TestDamageCostsOnlyItsOwnEvent(t *testing.T) {
	data := wholeFile(committed(1, 3))
	for i := range data {
		spoilt, j := slices.Clone(data), New("a", time.Now)
		spoilt[i] ^= 0x40
		damaged, err := j.load(spoilt)
		if i == len(magic) {
			if err == nil || !strings.Contains(err.Error(), "version 65") {
				t.Errorf("a later version gives the error %v", err)
			}
		} else if kept := j.Read(Query{}).Events; err != nil || damaged == 0 || len(kept) < 2 {
			t.Errorf("with byte %d wrong, it keeps %q, finds %d bytes damaged, and says %v", i, texts(kept), damaged, err)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(wholeFile(committed(1, 3)))
	f.Fuzz(func(t *testing.T, data []byte) {
		j, again := New("a", time.Now), New("a", time.Now)
		if _, err := j.load(data); err != nil {
			return
		}
		if damaged, err := again.load(j.appendWhole(nil)); damaged > 0 || err != nil || accounted(again.Read(Query{})) != accounted(j.Read(Query{})) {
			t.Errorf("written again, it has %d damaged bytes and the error %v, or other events", damaged, err)
		}
	})
}

func TestQuestions(t *testing.T) {
	j, now := New("a", time.Now), time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)
	for i, e := range []managers.Event{
		{Kind: "apply", Model: "m", Text: "all"},
		{Kind: "set", Model: "m", Agent: "pump.motor", Text: "inner"},
		{Kind: "hold", Model: "m", Agent: "pump", Text: "use"},
		{Kind: "set", Model: "m", Agent: "pump2", Text: "other"},
		{Kind: "failover", Model: "m", Agents: []string{"x#1", "y"}, Text: "listed"},
		{Kind: "moved", Model: "m", Agents: slices.Repeat([]string{"y"}, 21), Text: "cut"},
		{Kind: "node-lost", Text: "node"},
	} {
		e.Time = now.Add(time.Duration(i-7) * time.Hour)
		j.Keep(e)
	}
	for _, c := range []struct {
		Question
		want string
	}{
		{Question{Model: "m", Agent: "pump"}, "all inner use cut"},
		{Question{Model: "m", Agent: "pump.motor"}, "all inner use cut"},
		{Question{Model: "m", Agent: "x"}, "all listed cut"},
		{Question{Model: "m", Limit: 2}, "listed cut"},
		{Question{Kinds: []string{"Set", " node-lost"}}, "inner other node"},
		{Question{Since: "2h"}, "cut node"},
		{Question{Since: "yesterday", Until: "2026-03-01 20:00+01:00"}, "all inner"},
		{Question{Since: "12"}, "since: "},
		{Question{Since: "1h", Until: "2h"}, "since (2026-03-01T23:00:00Z) must be before"},
		{Question{Kinds: []string{"alarms"}}, `there is no kind of event "alarms"`},
		{Question{Agent: "x"}, "an agent needs its model"},
	} {
		q, err := c.Query(now)
		if err != nil && !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%+v: %v", c.Question, err)
		} else if got := texts(j.Read(q).Events); err == nil && got != c.want {
			t.Errorf("%+v gives %q, want %q", c.Question, got, c.want)
		}
	}
}
