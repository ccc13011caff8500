package simulate

import (
	"math"
	"reflect"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"
)

// A Result is a run with its figures.
type Result struct {
	Offload
	Figures
}

// Figures measure an offloading strategy. A ratio of nothing is 0.
type Figures struct {
	// Tasks have arrived, Lost went down with their own node, and Requests were offered to others.
	Tasks    float64 `json:"tasks"`
	Lost     float64 `json:"lost"`
	Requests float64 `json:"requests"`
	// HPH is the hops of an accepted request, dead ends included.
	HPH float64 `json:"hph"`
	// Messages includes Upkeep, and MPR is the messages for each request.
	Messages float64 `json:"messages"`
	Upkeep   float64 `json:"upkeep_messages"`
	MPR      float64 `json:"mpr"`
	// HitRatio is the share of requests that were accepted, and GuaranteeRatio of those that a peer answered first.
	HitRatio       float64 `json:"hit_ratio"`
	GuaranteeRatio float64 `json:"guarantee_ratio"`
	// Service is the mean time from a request to its first result, in seconds.
	Service float64 `json:"service_s"`
	// QueueMean is the mean length of a node's queue during the hour.
	QueueMean float64 `json:"queue_mean"`
	// CompletionMean and CompletionP99 are the seconds from any task's arrival to its first result.
	CompletionMean float64 `json:"completion_mean_s"`
	CompletionP99  float64 `json:"completion_p99_s"`
}

// A tally counts what happens in one run.
type tally struct {
	tasks, lost, upkeep                          int
	requests, accepted, hops, guaranteed, served int
	serviceSeconds, queueSeconds                 float64
	completions                                  []float64
}

// complete counts a task's first result.
func (y *tally) complete(t *task, now time.Duration) {
	t.answered = true
	seconds := (now - t.arrived).Seconds()
	y.completions = append(y.completions, seconds)
	if t.offered {
		y.served++
		y.serviceSeconds += seconds
	}
}

func (y *tally) figures(nodes, messages int) Figures {
	f := Figures{
		Tasks: float64(y.tasks), Lost: float64(y.lost), Requests: float64(y.requests), HPH: ratio(y.hops, y.accepted),
		Messages: float64(messages), Upkeep: float64(y.upkeep), MPR: ratio(messages, y.requests),
		HitRatio: ratio(y.accepted, y.requests), GuaranteeRatio: ratio(y.guaranteed, y.requests),
		Service: ratio(y.serviceSeconds, y.served), QueueMean: ratio(y.queueSeconds/span.Seconds(), nodes),
	}
	if n := len(y.completions); n > 0 {
		slices.Sort(y.completions)
		f.CompletionMean, f.CompletionP99 = stat.Mean(y.completions, nil), stat.Quantile(0.99, stat.Empirical, y.completions, nil)
	}
	return f
}

func ratio[N int | float64](sum N, count int) float64 {
	if count == 0 {
		return 0
	}
	return float64(sum) / float64(count)
}

// mean averages each figure over the runs, to four decimal places.
func mean(runs []Figures) (f Figures) {
	fields := reflect.ValueOf(&f).Elem()
	for i := range fields.NumField() {
		var sum float64
		for _, run := range runs {
			sum += reflect.ValueOf(run).Field(i).Float()
		}
		fields.Field(i).SetFloat(math.Round(1e4*ratio(sum, len(runs))) / 1e4)
	}
	return f
}
