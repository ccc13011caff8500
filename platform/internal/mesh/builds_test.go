package mesh

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/serf/serf"

	"github.com/tsdlplatform/tsdl-platform/managers/feature"
)

func withBuild(config Config, version string, oldest, newest, level feature.Level) Config {
	config.Build, config.Level = feature.Build{Version: version, Oldest: oldest, Newest: newest}, func() feature.Level { return level }
	return config
}

func TestANodeOfAnotherBuildIsRefusedOnBothSides(t *testing.T) {
	t.Parallel()
	a := start(t, withBuild(configFor("a"), "v2", 1, 2, 2))
	b := start(t, withBuild(configFor("b", a.Addr()), "v3", 2, 3, 0))
	see(t, "a b", a, b)
	if got := a.Members()[1].Build; got != b.config.Build {
		t.Errorf("node a takes node b for %v", got)
	}
	for i, c := range []struct {
		config  Config
		verdict string
	}{
		{withBuild(configFor("new", a.Addr()), "v9", 3, 4, 0), "node new is too new"},
		{withBuild(configFor("old", a.Addr()), "v1", 1, 1, 1), "node old is too old"},
	} {
		var err error
		select {
		case err = <-start(t, c.config).Err():
		case <-time.After(longWait):
			err = errors.New("it goes on")
		}
		for _, text := range []string{c.verdict, c.config.Build.Version, "v2"} {
			wantError(t, err, text)
		}
		for began := time.Now(); len(a.Mismatches()) <= i && time.Since(began) < longWait; {
			time.Sleep(time.Millisecond)
		}
		if got := a.Mismatches(); len(got) <= i || !strings.HasSuffix(err.Error(), got[i]) {
			t.Errorf("node a tells %q, and the other %v", got, err)
		}
	}
	see(t, "a b", a, b)
}

func TestTheLastReleaseIsRefused(t *testing.T) {
	t.Parallel()
	a := open(t, withBuild(configFor("a"), "v2", 1, 1, 0))
	answer, _ := a.answer(kindGossip, greeting{run: run{Name: "b"}, Version: 1})
	wantError(t, errors.New(answer.Refusal), "node b is too old: it runs a release without rolling upgrades (feature level 0), and node a runs version v2")
	gate := gatekeeper{a.self.Build}
	wantError(t, gate.NotifyMerge([]*serf.Member{{Tags: map[string]string{"name": "b"}}}), "too old")
	must(t, gate.NotifyMerge([]*serf.Member{{Tags: a.self.tags()}}))
}

func TestAFarewellIsBelievedAtOnce(t *testing.T) {
	t.Parallel()
	slow := func(config Config) Config {
		config.Patience = time.Hour
		return config
	}
	a := start(t, slow(configFor("a")))
	b := start(t, slow(configFor("b", a.Addr())))
	see(t, "a b", a, b)
	b.SayFarewell()
	must(t, b.Close())
	see(t, "a (b)", a)
}
