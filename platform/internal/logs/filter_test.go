package logs

import (
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// logged returns all that reaches the output, from a level up, while a test writes to a logger.
func logged(t *testing.T, level slog.Level, write func(*Filter, *slog.Logger)) string {
	var out strings.Builder
	synctest.Test(t, func(*testing.T) {
		var f Filter
		write(&f, slog.New(f.Handler(slog.NewTextHandler(&out, &slog.HandlerOptions{Level: level}))))
		f.Flush()
	})
	return out.String()
}

func TestFloodsAreBoundedAndCounted(t *testing.T) {
	const lines, pause = 60_000, time.Millisecond
	for name, flood := range map[string]struct {
		factor int
		write  func(log *slog.Logger, i int)
	}{
		"a plugin prints":       {1, func(log *slog.Logger, i int) { log.Info(fmt.Sprint("line ", i), "plugin", "p") }},
		"a plugin forges names": {groupFactor, func(log *slog.Logger, i int) { log.Info("line", "plugin", "p", "plugin", i, "model", i, "agent", i) }},
		"an agent fails":        {1, func(log *slog.Logger, i int) { log.Error("agent failed", "model", "m", "agent", "a", "error", i) }},
		"all agents fail":       {groupFactor, func(log *slog.Logger, i int) { log.Error("agent failed", "model", "m", "agent", i) }},
		"callers are refused":   {1, func(log *slog.Logger, i int) { log.Warn("refused", "from", i) }},
	} {
		t.Run(name, func(t *testing.T) {
			out := logged(t, slog.LevelInfo, func(_ *Filter, log *slog.Logger) {
				for i := range lines {
					flood.write(log, i)
					time.Sleep(pause)
				}
			})
			reports := regexp.MustCompile(`left out" count=(\d+)`).FindAllStringSubmatch(out, -1)
			total := strings.Count(out, "\n") - len(reports)
			for _, report := range reports {
				count, _ := strconv.Atoi(report[1])
				total += count
			}
			limit := flood.factor * (burst + rate*int(lines*pause/time.Second))
			if len(out) > limit || total != lines || len(reports) < 4 || len(reports) > 7 {
				t.Errorf("%d bytes of at most %d, and %d reports, account for %d lines of %d", len(out), limit, len(reports), total, lines)
			}
		})
	}
}

func TestAFloodCrowdsOutNothingElse(t *testing.T) {
	out := logged(t, slog.LevelInfo, func(_ *Filter, log *slog.Logger) {
		plugin := log.With("plugin", "p")
		for range 10_000 {
			plugin.Info("chatter")
			plugin.Info("chatter", "agent", "loud")
			plugin.Error("chatter")
			log.Warn("chatter")
		}
		plugin.Info("chatter that is dropped")
		plugin.Info("kept", "agent", "quiet")
		plugin.Error("kept", "agent", "loud")
		plugin.Error("kept", "crash", true)
		log.Info("kept", "plugin", "other")
		log.Warn("kept")
		time.Sleep(time.Second)
		plugin.Info("kept")
	})
	if kept := strings.Count(out, "msg=kept"); kept != 6 || strings.Contains(out, `msg="chatter that`) {
		t.Errorf("%d lines were kept, and the log ends in:\n%s", kept, out[len(out)-1000:])
	}
}

func TestDebuggingLeavesNothingOut(t *testing.T) {
	out := logged(t, slog.LevelDebug, func(_ *Filter, log *slog.Logger) {
		for range 10_000 {
			log.Info("line")
		}
	})
	if lines := strings.Count(out, "msg=line"); lines != 10_000 {
		t.Errorf("got %d lines", lines)
	}
}

func TestSecretsAndExcessAreTakenOut(t *testing.T) {
	out := logged(t, slog.LevelInfo, func(f *Filter, log *slog.Logger) {
		f.Conceal(agents.Param{Env: "SHORT", Value: `hunter`})
		f.Conceal(agents.Param{Env: "LONG", Value: `hunter"2`})
		f.Conceal(agents.Param{Env: "GAIN", Value: "1"})
		f.Conceal(agents.Param{Env: "PEM", Value: "first line\r\nsecond line\n"})
		log.Info("\tsecond line", "plugin", "p")
		log.With("plugin", "p").Info(`hunter"2`, "error", errors.New(strconv.Quote(`hunter"2`)), slog.Group("login", "as", "hunter"), "n", 1)
		log.Info(strings.Repeat("x", maxText-3)+"hunter and more", "model", "m")
	})
	for _, want := range []string{`msg=$LONG plugin=p error="\"$LONG\"" login.as=$SHORT n=1`, `x$SH... (12 more bytes)`, `msg="\t$PEM"`} {
		if !strings.Contains(out, want) {
			t.Errorf("the log lacks %s", want)
		}
	}
}
