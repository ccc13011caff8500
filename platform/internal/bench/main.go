// Command bench measures the platform against its targets for speed and memory.
//
//	go run ./platform/internal/bench [-quick] [WORKLOAD...]
//
// It runs real processes, measures them from outside and checks what they calculate. The table goes
// to standard output. It exits 1 if a workload fails or gives a wrong result, but not for a missed target.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"
)

// A workload adds its rows with bench.report.
type workload struct {
	name, about string
	run         func(*bench) error
	// long says that it runs only when named, or with -all.
	long bool
}

var workloads = []workload{
	{name: "loops", about: "125 control loops in virtual time, against hand-written Go", run: controlLoops},
	{name: "fleet", about: "20,000 devices that report in no order, in virtual time, against hand-written Go", run: keyedFleet},
	{name: "stations", about: "25 of the example station in virtual time, against hand-written Go", run: manyStations},
	{name: "loops-live", about: "the control loops in real time, with checkpoints and history", run: liveLoops},
	{name: "chain", about: "1,000 to 100,000 chained expr agents in virtual time, against a bare Go loop and protoactor-go", run: chain},
	{name: "uses", about: "loading 10,000 uses of a component with ten agents, against the same model written flat", run: uses},
	{name: "cores", about: "independent chains on two cores, against one", run: twoCores},
	{name: "sweep", about: "a sweep of 100 runs on two cores, against one core and against 100 processes", run: sweep},
	{name: "station", about: "a day of the example station in platform test", run: station},
	{name: "ticks", about: "1,000 agents at 10 ms and one at 1 ms, against cyclictest", run: ticks},
	{name: "recording", about: "what a recording adds to the workload \"ticks\"", run: recordingCost},
	{name: "replay", about: "replays of chains at 1 ms, against plain runs in virtual time", run: replaySpeed},
	{name: "plugin", about: "a plugin agent without feedback in virtual time", run: pluginSteps},
	{name: "plugin-ticks", about: "1,000 plugin agents at 10 ms", run: pluginTicks},
	{name: "plugin-loop", about: "a 1 ms feedback loop through a plugin", run: pluginLoop},
	{name: "plugin-virtual", about: "a feedback loop through a plugin in virtual time, against a bare round trip", run: pluginVirtualLoop},
	{name: "csv", about: "CSV through a window to CSV", run: csvWindow},
	{name: "keyed", about: "a keyed ewma with 100,000 keys in virtual time", run: keyed},
	{name: "small", about: "the start and the memory of a small model", run: small},
	{name: "mqtt", about: "JSON over Mosquitto, scaled and filtered, against Node-RED", run: mqtt},
	{name: "outbox", about: "QoS 1 through the outbox, on one node and on three, against the disk's sync rate", run: outbox},
	{name: "subscribers", about: "the bytes that a node writes to its disk for 1,000 subscribers (only when named, or with -all)", run: subscribers, long: true},
	{name: "influx", about: "JSON over Mosquitto to InfluxDB's line protocol, against Telegraf", run: influx},
	{name: "opcua", about: "10,000 OPC UA items that change each second, against Telegraf", run: opcua},
	{name: "postgres", about: "rows into PostgreSQL, against COPY alone", run: postgres},
	{name: "backlog", about: "memory while PostgreSQL is away for a million rows", run: backlog},
	{name: "wear", about: "the bytes that a node writes to its disk for checkpoints (only when named, or with -all)", run: wear, long: true},
	{name: "watched", about: "memory while 1,000 agents are watched (only when named, or with -all)", run: watched, long: true},
	{name: "dashboard", about: "the dashboard's first picture of 1,000 agents, a day's trend and 100,000 keys, and the ticks meanwhile", run: dashboard},
	{name: "history-size", about: "the bytes of history for each reading with two decimals", run: historySize},
	{name: "history-full", about: "the CPU that history=\"full\" costs for a million samples a second", run: historyFull},
	{name: "history-ticks", about: "what the default history and a recording add to the workload \"ticks\"", run: historyTicks},
	{name: "history-read", about: "30 and 300 days of a 1 Hz signal, thinned to 1,000 points", run: historyRead},
	{name: "history-wear", about: "the bytes that a node writes for the history of 1,000 fast agents (only when named, or with -all)", run: historyWear, long: true},
	{name: "failover", about: "from SIGKILL of a follower, and of the leader, until its agent steps elsewhere", run: failover},
	{name: "reparent", about: "from SIGKILL of a parent in the tree of queries until its children have another", run: reparent},
	{name: "calm", about: "false failovers while all cores are busy (only when named, or with -all)", run: calm, long: true},
	{name: "move", about: "the pause of a 1 kHz agent that is moved", run: move},
	{name: "upgrade", about: "the pauses of 1 kHz agents while three loaded nodes are upgraded in turn", run: upgrade},
	{name: "link", about: "the rate and the latency of one link between two nodes, against bare TCP", run: oneLink},
	{name: "apply", about: "deploying 1,000 agents on 3 nodes", run: apply},
	{name: "set", about: "the CPU and the disk that one set costs among 10,000 and 100,000 agents", run: setOne},
	{name: "large", about: "set, hold and stop among 100,000 agents on three nodes", run: largeModel},
	{name: "plan", about: "planning 1,000 agents on 50 nodes and 10,000 on 100, against both baselines", run: plan},
	{name: "arima", about: "four ARIMA orders on 80,000 points, against statsmodels", run: arima},
	{name: "forecast", about: "a backlog of ARIMA tasks on one node and on two, with a core each", run: forecast},
	{name: "shards", about: "a fleet in four shards on one node and on two, with a core each", run: shards},
	{name: "nodes", about: "25 nodes run a model, and then idle", run: manyNodes},
}

type options struct {
	quick, all, list bool
	binary, keep     string
	python, telegraf string
	watchFor         time.Duration
	calmFor          time.Duration
}

func main() {
	log.SetFlags(0)
	var o options
	flag.BoolVar(&o.quick, "quick", false, "only see that the workloads work; the figures mean little")
	flag.BoolVar(&o.all, "all", false, "run the long workloads too")
	flag.BoolVar(&o.list, "list", false, "list the workloads")
	flag.StringVar(&o.binary, "binary", "", "measure the platform at `PATH` instead of building it")
	flag.StringVar(&o.keep, "keep", "", "leave the models, data and logs in `DIR`")
	flag.StringVar(&o.python, "python", "python3", "the `PROGRAM` with statsmodels and asyncua, for the workloads \"arima\" and \"opcua\"")
	flag.StringVar(&o.telegraf, "telegraf", "telegraf", "the `PROGRAM` to compare the workloads \"influx\" and \"opcua\" with")
	flag.DurationVar(&o.watchFor, "watch-for", 0, "length of the workload \"watched\" (default 10m)")
	flag.DurationVar(&o.calmFor, "calm-for", 0, "length of the workload \"calm\" (default 10m)")
	flag.Usage = func() {
		log.Print("usage: go run ./platform/internal/bench [FLAG...] [WORKLOAD...]")
		flag.PrintDefaults()
	}
	flag.Parse()
	if o.list {
		for _, w := range workloads {
			fmt.Printf("%-16s%s\n", w.name, w.about)
		}
		return
	}
	chosen, err := choose(flag.Args(), o.all)
	if err != nil {
		log.Print(err)
		os.Exit(2)
	}
	if err := measure(chosen, o); err != nil {
		log.Fatal(err)
	}
}

func choose(names []string, all bool) ([]workload, error) {
	if len(names) == 0 {
		return slices.DeleteFunc(slices.Clone(workloads), func(w workload) bool { return w.long && !all }), nil
	}
	var chosen []workload
	for _, name := range names {
		i := slices.IndexFunc(workloads, func(w workload) bool { return w.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no workload %q; -list shows them, and flags come first", name)
		}
		chosen = append(chosen, workloads[i])
	}
	return chosen, nil
}

// measure goes on after a workload has failed, and leaves out that workload's rows.
func measure(chosen []workload, o options) error {
	machine, err := hardware()
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	s, err := newSuite(ctx, o)
	if err != nil {
		return err
	}
	defer s.close()
	var results []result
	var failures []error
	for _, w := range chosen {
		log.Printf("%s: %s", w.name, w.about)
		r, err := s.run(ctx, w)
		if ctx.Err() != nil {
			failures = append(failures, errors.New("interrupted"))
			break
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", w.name, err))
		} else {
			results = append(results, r)
		}
	}
	fmt.Printf("%s\n\n%s", machine, markdown(results))
	if o.quick {
		fmt.Println("\nThis was a quick run: its figures mean little.")
	}
	return errors.Join(failures...)
}
