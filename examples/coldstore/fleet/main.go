// Fleet simulates the fridges of a cold store, which report their temperatures over MQTT.
// In each cycle of 100 readings, f007 stands open for a long time, f013 for a short one, and f042 loses its network.
package main

import (
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"time"

	"github.com/tsdlplatform/tsdl-platform/examples/internal/uplink"
)

// The temperatures, in °C, towards which a closed fridge and an open one move.
const cold, room = 4, 14

// A spell is a part of the cycle.
type spell struct{ from, until int }

func (s spell) covers(round int) bool { return round%100 >= s.from && round%100 < s.until }

var (
	open    = map[int]spell{7: {2, 50}, 13: {2, 5}}
	offline = map[int]spell{42: {2, 50}}
)

func main() {
	broker := flag.String("broker", "localhost:1883", "the MQTT broker")
	fridges := flag.Uint("fridges", 300, "how many fridges there are")
	every := flag.Duration("every", 10*time.Second, "the time between a fridge's readings")
	rounds := flag.Int("rounds", 0, "end after this many readings of each")
	flag.Parse()
	if err := run(*broker, *fridges, *every, *rounds); err != nil {
		log.Fatal(err)
	}
}

func run(broker string, fridges uint, every time.Duration, rounds int) error {
	link, err := uplink.Dial(broker)
	if err != nil {
		return err
	}
	defer link.Close()
	random, excess, start := rand.New(rand.NewPCG(1, 1)), make([]float64, fridges), time.Now()
	for round := 0; rounds == 0 || round < rounds; round++ {
		time.Sleep(time.Until(start.Add(time.Duration(round) * every)))
		for i := range excess {
			if excess[i] /= 2; open[i].covers(round) {
				excess[i] += (room - cold) / 2
			}
			if offline[i].covers(round) {
				continue
			}
			if err := link.Send(fmt.Sprintf("fridges/f%03d/temp", i), cold+excess[i]+0.2*random.NormFloat64()); err != nil {
				return err
			}
		}
	}
	return nil
}
