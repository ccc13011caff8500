package logic

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

const (
	maxRules = 1000
	// anyState is the from of a rule with * on its left.
	anyState = -1
)

// A chart is the parsed form of the parameter "rules".
type chart struct {
	// states holds the names in the order in which they first appear, and named the line of each.
	states []string
	named  []line
	rules  []rule
}

// A rule leads from one state to another, once its condition has held for its delay.
type rule struct {
	line
	from, to int
	// condition is empty for a rule with "after".
	condition string
	delay     time.Duration
}

func (r *rule) leaves(state int) bool { return r.from == state || r.from == anyState && r.to != state }

// A line is numbered from the parameter's first.
type line struct {
	number int
	text   string
}

func (l line) problem(err error) error {
	return agents.Problem{Param: "rules", Line: l.number, Message: fmt.Sprintf("in %.100q: %v", strings.Join(strings.Fields(l.text), " "), err)}
}

var (
	stateName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL_][\pL\d_]*$`) })
	afterForm = regexp.MustCompile(`^after\s+([\d.].*)$`)
	// A "for" in quotes is part of the formula.
	forForm = regexp.MustCompile(`^(?:(.*)\s)?for\s+([-\d.][^"'\x60]*)$`)
)

// parseChart reports every line that is wrong or, if none is, every state that cannot be reached.
func parseChart(text string) (*chart, error) {
	c := new(chart)
	var problems []error
	number, count := 0, 0
	for text := range strings.Lines(text) {
		number++
		l := line{number, strings.TrimSpace(text)}
		if l.text == "" || l.text[0] == '#' {
			continue
		}
		if count++; count > maxRules {
			return nil, l.problem(fmt.Errorf("there may be at most %d rules", maxRules))
		}
		if count == 1 && stateName().MatchString(l.text) {
			if _, err := c.state(l.text, l); err != nil {
				problems = append(problems, l.problem(err))
			}
		} else if err := c.addRule(l); err != nil {
			problems = append(problems, l.problem(err))
		}
	}
	switch {
	case len(problems) > 0:
		return nil, errors.Join(problems...)
	case len(c.rules) == 0:
		return nil, agents.BadParam("rules", `it needs a rule, such as "idle -> run: start"`)
	}
	return c, c.checkReach()
}

func (c *chart) addRule(l line) (err error) {
	head, when, hasColon := strings.Cut(l.text, ":")
	from, to, hasArrow := strings.Cut(head, "->")
	if !hasColon || !hasArrow {
		return errors.New(`write each rule on one line, as "FROM -> TO: CONDITION"`)
	}
	r := rule{line: l, from: anyState}
	if from = strings.TrimSpace(from); from != "*" {
		if r.from, err = c.state(from, l); err != nil {
			return err
		}
	}
	if r.to, err = c.state(strings.TrimSpace(to), l); err != nil {
		return err
	}
	if r.condition, r.delay, err = parseWhen(strings.TrimSpace(when)); err != nil {
		return err
	}
	c.rules = append(c.rules, r)
	return nil
}

// parseWhen reads what follows a rule's colon.
func parseWhen(text string) (condition string, delay time.Duration, err error) {
	if match := afterForm.FindStringSubmatch(text); match != nil {
		delay, err = agents.ParseDuration(match[1])
		if err != nil && len(strings.Fields(match[1])) > 2 {
			err = errors.New(`"after" takes only a duration; to join it with a condition, put a state in between`)
		}
		return "", delay, err
	}
	condition = text
	if match := forForm.FindStringSubmatch(text); match != nil {
		condition = strings.TrimSpace(match[1])
		delay, err = agents.ParseDuration(match[2])
	}
	if condition == "" {
		err = errors.New(`it needs a condition, or "after" and a duration`)
	}
	return condition, delay, err
}

// state returns the index of a state, which it adds if it is new.
func (c *chart) state(name string, l line) (int, error) {
	switch i := slices.Index(c.states, name); {
	case i >= 0:
		return i, nil
	case name == "state":
		return 0, errors.New(`no state can be called "state", because the attribute of that name tells the present one`)
	case !stateName().MatchString(name):
		return 0, fmt.Errorf("%.40q cannot name a state; use letters, digits and _, and begin with a letter", name)
	}
	c.states, c.named = append(c.states, name), append(c.named, l)
	return len(c.states) - 1, nil
}

func (c *chart) checkReach() error {
	reached := make([]bool, len(c.states))
	reached[0] = true
	for todo := []int{0}; len(todo) > 0; todo = todo[1:] {
		for i := range c.rules {
			if r := &c.rules[i]; r.leaves(todo[0]) && !reached[r.to] {
				reached[r.to], todo = true, append(todo, r.to)
			}
		}
	}
	var problems []error
	for i, name := range c.states {
		if !reached[i] {
			problems = append(problems, c.named[i].problem(fmt.Errorf("the state %q cannot be reached from the first, %q", name, c.states[0])))
		}
	}
	return errors.Join(problems...)
}
