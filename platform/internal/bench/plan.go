package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers"
)

func plan(b *bench) error {
	for _, size := range []struct {
		agents, nodes int
		limit         time.Duration
	}{{1000, 50, 2 * time.Second}, {sized(b, 10_000, 200), 100, 20 * time.Second}} {
		cost, err := b.writePlant(size.agents, size.nodes)
		if err != nil {
			return err
		}
		costs, times := map[string]float64{}, map[string]float64{}
		for _, solver := range []string{"bat", "greedy", "round-robin"} {
			began := time.Now()
			text, err := b.client("plan", "model.xml", "--nodes-file", "nodes.xml", "--solver", solver, "--json")
			if times[solver] = time.Since(began).Seconds(); err != nil {
				return err
			}
			var p managers.Plan
			if err := json.Unmarshal([]byte(text), &p); err != nil {
				return err
			}
			if costs[solver] = cost(p.Placement); !near(p.Cost, costs[solver]) {
				return fmt.Errorf("%s claims a cost of %v for a placement that costs %v", solver, p.Cost, costs[solver])
			}
		}
		what := fmt.Sprintf("%s agents on %d nodes", grouped(size.agents), size.nodes)
		b.report(row{
			measure: what + ": time of bat", figure: fmt.Sprintf("%.2f s", times["bat"]),
			peer:   fmt.Sprintf("greedy %.2f s, round-robin %.2f s", times["greedy"], times["round-robin"]),
			target: fmt.Sprintf("< %.0f s", size.limit.Seconds()), met: met(times["bat"] < size.limit.Seconds()),
		}, row{
			measure: what + ": cost of bat", figure: fmt.Sprintf("%.4f", costs["bat"]),
			peer:   fmt.Sprintf("greedy %.4f, round-robin %.4f", costs["greedy"], costs["round-robin"]),
			target: "below both", met: met(costs["bat"] < min(costs["greedy"], costs["round-robin"])),
		})
	}
	b.note("No placement can cost less than 1.")
	return nil
}

// writePlant writes uneven agents, each of which reads two of the twenty before it, and uneven nodes
// with room enough for round-robin. It returns a function that gives a placement's cost.
func (b *bench) writePlant(agents, nodes int) (func(map[string]string) float64, error) {
	const rate, trafficWeight = 10, 0.5
	random := rand.New(rand.NewPCG(1, 2))
	cpu, bytes, inputs := make([]float64, agents), make([]float64, agents), make([][]int, agents)
	var plant, machines strings.Builder
	for i := range agents {
		cpu[i], bytes[i] = float64(1e4*(1+random.IntN(10))*(1+random.IntN(10))), float64(8*(1+random.IntN(10))*(1+random.IntN(10)))
		body := parameter("value", "1")
		for _, label := range []string{"x", "y"}[:min(i, 2)] {
			from := i - 1 - random.IntN(min(i, 20))
			inputs[i], body = append(inputs[i], from), body+input(link(from), "value", label)
		}
		fmt.Fprintf(&plant, `<agent name=%q class="expr" period="%d" cpu="%g" memory="1e6" bytes="%g">%s</agent>`, link(i), 1000/rate, cpu[i], bytes[i], body)
	}
	speeds := make([]float64, nodes)
	for n := range speeds {
		speeds[n] = float64(1+random.IntN(8)) * 1e9
		fmt.Fprintf(&machines, `<node name="n%d" cpu="%g" memory="2e9" net-in="1e7" net-out="1e7"/>`, n, speeds[n])
	}
	if err := b.write("model.xml", model("plant", plant.String())); err != nil {
		return nil, err
	}
	return func(placement map[string]string) float64 {
		loads := map[string]float64{}
		var squares, load, speed, crossing, traffic float64
		for i := range agents {
			loads[placement[link(i)]] += cpu[i] * rate
			load += cpu[i] * rate
			for _, from := range inputs[i] {
				if traffic += bytes[from]; placement[link(from)] != placement[link(i)] {
					crossing += bytes[from]
				}
			}
		}
		for n, own := range speeds {
			l := loads[fmt.Sprint("n", n)]
			squares, speed = squares+l*l/own, speed+own
		}
		return squares/(load*load/speed) + trafficWeight*crossing/traffic
	}, b.write("nodes.xml", "<nodes>"+machines.String()+"</nodes>")
}
