package storage

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB) *Store {
	t.Helper()
	s, err := Open()
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data)
	return data
}

// fleet returns an entry for each of n agents, all with the same data.
func fleet(n int, data []byte) []Entry {
	entries := make([]Entry, n)
	for i := range entries {
		entries[i] = Entry{fmt.Sprint("agent", i), data}
	}
	return entries
}

func TestValuesOfAnySizeReplaceEachOther(t *testing.T) {
	s := open(t)
	for i, size := range []int{1, 0, partSize, 3 << 20, partSize + 1, 2 * partSize, 1 << 20, partSize - 1} {
		want := noise(size)
		entries := []Entry{{"a", want}}
		must(t, errors.Join(s.PutAttributes("r", entries), s.PutCheckpoint("r", entries), s.AppendHistory("r", entries)))
		attributes, err := s.Attributes("r", "a")
		must(t, err)
		checkpoints, err := s.Checkpoints("r")
		must(t, err)
		records, _, err := s.History("r", "a", uint64(i), historyRecords)
		must(t, err)
		if !reflect.DeepEqual([]any{attributes, checkpoints, records}, []any{want, entries, [][]byte{want}}) {
			t.Errorf("a value of %d bytes came back changed", size)
		}
	}
	must(t, s.Forget("r"))
	if size := held(t, s); size+len(s.db.extra) > 0 {
		t.Errorf("Forget left %d bytes, and the parts %v", size, s.db.extra)
	}
}

func TestCheckpointEntriesAreReplacedKeptOrDeleted(t *testing.T) {
	s := open(t)
	must(t, s.PutCheckpoint("r", []Entry{{"gone", noise(1 << 17)}, {"kept", []byte("k")}, {"longer", []byte("a")}, {"shorter", []byte("ab")}}))
	must(t, s.PutCheckpoint("r", []Entry{{"gone", nil}, {"longer", []byte("ab")}, {"shorter", []byte("a")}}))
	want := []Entry{{"kept", []byte("k")}, {"longer", []byte("ab")}, {"shorter", []byte("a")}}
	if got, err := s.Checkpoints("r"); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := s.Checkpoint("r", "gone"); !errors.Is(err, ErrNotFound) {
		t.Errorf("a deleted entry gave %v", err)
	}
	version := s.db.badger.MaxVersion()
	must(t, s.PutCheckpoint("r", want))
	if s.db.badger.MaxVersion() != version {
		t.Error("unchanged entries were written again")
	}
}

func TestReadersSeeWholeCheckpoints(t *testing.T) {
	s := open(t)
	var writer sync.WaitGroup
	defer writer.Wait()
	const last = 5
	writer.Go(func() {
		for round := range byte(last + 1) {
			if err := s.PutCheckpoint("r", fleet(2000, bytes.Repeat([]byte{round}, 200))); err != nil {
				t.Error(err)
			}
		}
	})
	for done := false; !done && !t.Failed(); {
		entries, err := s.Checkpoints("r")
		must(t, err)
		if len(entries) == 0 {
			continue
		}
		round := entries[0].Data[0]
		if len(entries) != 2000 || slices.ContainsFunc(entries, func(e Entry) bool { return e.Data[0] != round }) {
			t.Fatalf("saw part of checkpoint %d", round)
		}
		done = round == last
	}
}

func TestForgettingSparesOthers(t *testing.T) {
	s := open(t)
	entries := []Entry{{"b", []byte("1")}, {"bc", []byte("2")}}
	for _, run := range []string{"a", "ab"} {
		must(t, errors.Join(s.PutAttributes(run, entries), s.PutCheckpoint(run, entries), s.AppendHistory(run, entries)))
	}
	must(t, errors.Join(s.Forget("a"), s.ForgetAgent("ab", "b")))
	for id, want := range map[agentID]bool{{"a", "b"}: false, {"a", "bc"}: false, {"ab", "b"}: false, {"ab", "bc"}: true} {
		_, err := s.Attributes(id.run, id.agent)
		records, _, _ := s.History(id.run, id.agent, 0, historyRecords)
		if errors.Is(err, ErrNotFound) == want || (len(records) == 1) != want {
			t.Errorf("%v has the history %q and the error %v", id, records, err)
		}
	}
	if runs, err := s.Runs(); err != nil || !slices.Equal(runs, []string{"ab"}) {
		t.Errorf("runs are %q, %v", runs, err)
	}
}

func TestRunsAreListedOnceWhateverTheirEntries(t *testing.T) {
	s, want := open(t), []string{"a", "a\xff", "b", "c"}
	for i, run := range want {
		must(t, s.PutCheckpoint(run, []Entry{{"x", []byte("1")}, {"\xff1", []byte("2")}, {"\xff2", []byte("3")}}[i%2:]))
	}
	if runs, err := s.Runs(); err != nil || !slices.Equal(runs, want) {
		t.Errorf("runs are %q, %v", runs, err)
	}
}

func TestHistoryEvictsTheOldest(t *testing.T) {
	for _, size := range []int{8, 4000} {
		s := open(t)
		const agents = 100
		kept := min(historyBytes/size, historyRecords) / agents
		rounds := kept + 30
		record := func(round int) []byte { return fmt.Appendf(nil, "%*d", size, round) }
		for round := range rounds {
			must(t, s.AppendHistory("r", fleet(agents, record(round))))
		}
		for _, from := range []int{0, rounds - 3, rounds, rounds + 9} {
			records, next, err := s.History("r", "agent0", uint64(from), historyRecords)
			must(t, err)
			if want := min(kept, max(rounds-from, 0)); len(records) != want || next != uint64(rounds) {
				t.Fatalf("size %d, from %d: %d records up to %d, want %d up to %d", size, from, len(records), next, want, rounds)
			}
			for i, got := range records {
				if !bytes.Equal(got, record(rounds-len(records)+i)) {
					t.Fatalf("size %d: record %d is %s", size, i, bytes.TrimSpace(got))
				}
			}
		}
	}
}

func TestAnOversizeRecordEvictsOnlyItself(t *testing.T) {
	s := open(t)
	must(t, s.AppendHistory("r", []Entry{{"a", []byte("0")}, {"a", make([]byte, historyBytes+1)}, {"a", []byte("2")}}))
	if records, next, err := s.History("r", "a", 0, historyRecords); fmt.Sprintf("%s %d %v", records, next, err) != "[0 2] 3 <nil>" {
		t.Errorf("got %d records, next %d, %v", len(records), next, err)
	}
}

func TestChanged(t *testing.T) {
	s := open(t)
	for i, change := range []func(string, []Entry) error{s.PutAttributes, s.AppendHistory} {
		changed := s.Changed()
		select {
		case <-changed:
			t.Fatalf("closed before change %d", i)
		default:
		}
		must(t, change("r", fleet(1, nil)))
		<-changed
	}
}

func TestRefusals(t *testing.T) {
	s := open(t)
	err := s.PutCheckpoint("r", append(fleet(5000, noise(100)), Entry{strings.Repeat("n", 70000), noise(1)}))
	if runs, _ := s.Runs(); err == nil || len(runs) > 0 {
		t.Errorf("an overlong name gave %v, and left the runs %q", err, runs)
	}
	must(t, s.Close())
	if _, err := s.Attributes("r", "a"); !errors.Is(err, ErrClosed) {
		t.Errorf("a closed store gave %v", err)
	}
}

func TestOnlyAnEmptyStoreRests(t *testing.T) {
	s, err := Open()
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	for range 2 {
		if err := errors.Join(s.PutAttributes("r", []Entry{{Name: "a", Data: []byte("1")}}), s.Rest()); err != nil {
			t.Fatal(err)
		}
		if data, err := s.Attributes("r", "a"); string(data) != "1" {
			t.Fatalf("got %q, %v", data, err)
		}
		if err := errors.Join(s.Forget("r"), s.Rest()); err != nil || s.db.badger != nil {
			t.Fatalf("the store is still awake: %v", err)
		}
	}
}
