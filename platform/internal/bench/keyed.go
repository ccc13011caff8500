package main

import (
	"fmt"
	"strconv"
	"time"
)

// keyed runs a keyed ewma in virtual time. Runs with a single key give the rate to compare with, and
// the memory that is not the keys'.
func keyed(b *bench) error {
	keys, samples := sized(b, 100_000, 2_000), sized(b, 10_000_000, 20_000)
	var rates, shuffledRates, oneRates, shares, sizes []float64
	for range sized(b, 3, 1) {
		c, err := runKeyed(b, keys, samples, inTurn(keys))
		if err != nil {
			return err
		}
		other, err := runKeyed(b, keys, samples, shuffled(keys))
		if err != nil {
			return err
		}
		one, err := runKeyed(b, 1, samples, inTurn(1))
		if err != nil {
			return err
		}
		rates, sizes = append(rates, float64(samples)/c.wall.Seconds()), append(sizes, (c.peak-one.peak)/float64(keys))
		shuffledRates, oneRates = append(shuffledRates, float64(samples)/other.wall.Seconds()), append(oneRates, float64(samples)/one.wall.Seconds())
		shares = append(shares, 100*one.wall.Seconds()/other.wall.Seconds())
	}
	rate, share, size, one := median(rates), median(shares), median(sizes), "one key "+grouped(median(oneRates))
	b.report(
		row{
			measure: grouped(keys) + " keys in turn: samples a second", figure: grouped(rate),
			peer: one, target: "≥ 2,000,000", met: met(rate >= 2e6),
		},
		row{
			measure: "the same, in a new order each round", figure: fmt.Sprintf("%s, %.0f%%", grouped(median(shuffledRates)), share),
			peer: one, target: "≥ 60% of one key", met: met(share >= 60),
		},
		row{measure: "memory a key", figure: fmt.Sprintf("%.0f bytes", size), target: "≤ 500 bytes", met: met(size <= 500)},
	)
	return nil
}

// A fleet holds formulas of the time: a sample's key and value, and the average that must result.
// There is a sample every millisecond, and each key has one in every round.
type fleet struct{ id, x, average string }

// stride is a prime, so that every key gets its turn.
const stride = 7919

// inTurn samples a ramp, which the average follows with a lag that grows to four rounds.
func inTurn(keys int) fleet {
	return fleet{
		id: fmt.Sprintf("int(t * 1000 + 0.5) * %d %% %d", stride, keys), x: "t",
		average: fmt.Sprintf("t - 4 * %v * (1 - 0.8 ^ floor((t + 1e-4) / %[1]v))", float64(keys)/1000),
	}
}

// shuffled samples the round's number. Its stride grows by tens, and so shares no factor with keys.
func shuffled(keys int) fleet {
	round := fmt.Sprintf("int((t + 1e-4) / %v)", float64(keys)/1000)
	return fleet{
		id: fmt.Sprintf("int(t * 1000 + 0.5) * (%d + 10 * %s) %% %d", stride, round, keys), x: "float(" + round + ")",
		average: fmt.Sprintf("%s - 4 * (1 - 0.8 ^ %[1]s)", round),
	}
}

// runKeyed checks an average every 7 s.
func runKeyed(b *bench, keys, samples int, f fleet) (cost, error) {
	err := b.write("keyed.xml", model("keyed",
		agent("fleet", "expr", time.Millisecond, parameter("id", f.id), parameter("x", f.x)),
		`<agent name="smooth" class="ewma" key="id" max-keys="`+strconv.Itoa(keys)+`">`+input("fleet", "id", "id")+input("fleet", "x", "x")+`</agent>`,
		agent("check", "assert", 7*time.Second, input("smooth", "value", "x"), parameter("that", "abs(x - ("+f.average+")) < 1e-6"))))
	if err != nil {
		return cost{}, err
	}
	c, err := b.simulate("keyed.xml", "--for", strconv.Itoa(samples), "--stats", statsFile)
	if err != nil {
		return c, err
	}
	agents, err := b.stats()
	if smooth := agents.agent("smooth"); err == nil && (smooth.Keys != uint64(keys) || smooth.Steps != uint64(samples) || agents.agent("check").Steps == 0) {
		err = fmt.Errorf("%d keys took %d steps, want %d and %d", smooth.Keys, smooth.Steps, keys, samples)
	}
	return c, err
}
