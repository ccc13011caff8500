package main

import (
	"fmt"
	"strings"
	"time"
)

// largeModel times an operator's commands on a model whose agents all step each second, in lines of four.
func largeModel(b *bench) error {
	lines := sized(b, 25_000, 25)
	var text strings.Builder
	for i := range lines {
		from := fmt.Sprint("source", i)
		text.WriteString(agent(from, "sine", time.Second))
		for _, stage := range []string{"a", "b", "c"} {
			name := fmt.Sprint(stage, i)
			text.WriteString(agent(name, exprStage.class, 0, input(from, "value", "x"), exprStage.body))
			from = name
		}
	}
	c, err := b.form(3)
	if err != nil {
		return err
	}
	defer c.disband()
	if err := c.deploy(model("large", text.String())); err != nil {
		return err
	}
	if err := c.sleep(sized(b, 5*time.Second, 0)); err != nil {
		return err
	}
	var commands [][]string
	for i := range sized(b, 5, 1) {
		name := fmt.Sprint("large/a", i*lines/5)
		commands = append(commands, []string{"set", name, "value=x + 2"},
			[]string{"hold", name}, []string{"resume", name}, []string{"hold", "large"}, []string{"resume", "large"})
	}
	longest := map[string]time.Duration{}
	for _, args := range append(commands, []string{"stop", "large"}) {
		// The pause is no fraction of the interval of checkpoints, so that commands fall anywhere between two.
		if err := c.sleep(sized(b, 1370*time.Millisecond, 0)); err != nil {
			return err
		}
		began := time.Now()
		if err := c.command(args...); err != nil {
			return err
		}
		longest[args[0]] = max(longest[args[0]], time.Since(began))
	}
	for _, command := range []string{"set", "hold", "resume", "stop"} {
		b.report(millisRow(fmt.Sprintf("%s agents on 3 nodes: the longest %s", grouped(4*lines), command), longest[command].Seconds()*1e3, 2000))
	}
	return nil
}
