package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

const chains, chainLength = 8, 125

// twoCores runs chains that have nothing to do with each other, confined to one core and to two.
func twoCores(b *bench) error {
	cores, err := b.severalCores()
	if cores == nil {
		return err
	}
	length := sized(b, 800*time.Second, 10*time.Second)
	var elements []string
	for i := range chains {
		// Each chain gets names of its own.
		prefix := fmt.Sprint("c", i)
		rename := strings.NewReplacer(`<agent name="`, `<agent name="`+prefix, `<input name="`, `<input name="`+prefix)
		text := chainOf(chainLength, exprStage, time.Millisecond, 0) + recorder(link(chainLength), chainFile(i), length)
		elements = append(elements, rename.Replace(text))
	}
	for file, part := range map[string][]string{"all.xml": elements, "first.xml": elements[:chains/2], "second.xml": elements[chains/2:]} {
		if err := b.write(file, model("chains", part...)); err != nil {
			return err
		}
	}
	// The third way shares nothing, and so shows what the machine's second core is worth.
	ways := []map[string][]int{{"all.xml": cores[:1]}, {"all.xml": cores[:2]}, {"first.xml": cores[:1], "second.xml": cores[1:2]}}
	seconds := make([][]float64, len(ways))
	for i := range sized(b, 5, 1) * len(ways) {
		way := i % len(ways)
		took, err := runChains(b, ways[way], length)
		if err != nil {
			return err
		}
		seconds[way] = append(seconds[way], took.Seconds())
	}
	one, two, apart := median(seconds[0]), median(seconds[1]), median(seconds[2])
	b.report(row{
		measure: fmt.Sprintf("%d chains of %d agents on two cores, start included", chains, chainLength),
		figure:  fmt.Sprintf("%.2f s, %.2f times as fast", two, one/two),
		peer:    fmt.Sprintf("one core %.2f s; two processes %.2f times as fast", one, one/apart),
		target:  "≥ 90% of what two processes get", met: met(apart/two >= 0.9),
	})
	return nil
}

func chainFile(i int) string { return "out" + strconv.Itoa(i) + ".csv" }

// runChains runs models at the same time, each on its cores.
func runChains(b *bench, models map[string][]int, length time.Duration) (took time.Duration, err error) {
	var processes []*process
	for file, cores := range models {
		p, err := b.confine(cores, "run", file, "--virtual", "--for", (length + time.Millisecond).String())
		if err != nil {
			return 0, err
		}
		processes = append(processes, p)
	}
	for _, p := range processes {
		err = errors.Join(err, p.wait())
		took = max(took, p.wall)
	}
	for i := 0; i < chains && err == nil; i++ {
		err = cmp.Or(b.checkChainEnd(chainFile(i), chainLength, length), os.Remove(b.path(chainFile(i))))
	}
	return took, err
}

// confine starts the measured binary on the given cores alone.
func (b *bench) confine(cores []int, args ...string) (*process, error) {
	list := make([]string, len(cores))
	for i, core := range cores {
		list[i] = strconv.Itoa(core)
	}
	return b.start(nil, "taskset", append([]string{"--cpu-list", strings.Join(list, ","), b.binary}, args...)...)
}

// severalCores returns the allowed cores. With fewer than two it returns nil, and notes that the workload is left out.
func (b *bench) severalCores() ([]int, error) {
	cores, err := allowedCores()
	if err != nil {
		return nil, err
	}
	if len(cores) < 2 {
		b.note("It was left out, because it needs two cores.")
		return nil, nil
	}
	return cores, nil
}
