// Fleet simulates sensors that report over MQTT. Each follows one of four ARIMA processes, in turn.
package main

import (
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"time"

	"github.com/tsdlplatform/tsdl-platform/examples/internal/uplink"
)

type sensor struct {
	// The coefficients, and whether the process gives the reading's changes rather than its level.
	ar1, ar2, ma float64
	wanders      bool

	last, before, shock, level float64
}

// These have the orders 1,0,0 and 1,0,1 and 0,1,1 and 2,1,1.
var kinds = []sensor{{ar1: 0.6}, {ar1: 0.6, ma: 0.7}, {ma: 0.5, wanders: true}, {ar1: 1.2, ar2: -0.7, ma: 0.4, wanders: true}}

func (s *sensor) read(shock float64) float64 {
	s.last, s.before, s.shock = s.ar1*s.last+s.ar2*s.before+s.ma*s.shock+shock, s.last, shock
	if !s.wanders {
		s.level = 0
	}
	s.level += s.last
	return 20 + s.level
}

func main() {
	broker := flag.String("broker", "localhost:1883", "the MQTT broker")
	sensors := flag.Uint("sensors", 20, "how many sensors there are")
	every := flag.Duration("every", 50*time.Millisecond, "the time between a sensor's readings")
	rounds := flag.Int("rounds", 0, "end after this many readings of each")
	flag.Parse()
	if err := run(*broker, make([]sensor, *sensors), *every, *rounds); err != nil {
		log.Fatal(err)
	}
}

func run(broker string, sensors []sensor, every time.Duration, rounds int) error {
	link, err := uplink.Dial(broker)
	if err != nil {
		return err
	}
	defer link.Close()
	for i := range sensors {
		sensors[i] = kinds[i%len(kinds)]
	}
	random, start := rand.New(rand.NewPCG(1, 1)), time.Now()
	for round := 0; rounds == 0 || round < rounds; round++ {
		time.Sleep(time.Until(start.Add(time.Duration(round) * every)))
		for i := range sensors {
			if err := link.Send(fmt.Sprintf("sensors/s%d/value", i), sensors[i].read(0.5*random.NormFloat64())); err != nil {
				return err
			}
		}
	}
	return nil
}
