// Package where compiles conditions on the labels of nodes.
//
// They have expr-lang's syntax, but do not run on its machine, where a value has one type and
// ordering a missing one is an error. A label is text, may be a number too, and may be missing.
package where

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
)

const (
	maxLength = 4096
	maxCached = 1024
)

// A Condition reports whether labels meet it.
type Condition func(labels map[string]string) bool

var cache = struct {
	sync.Mutex
	conditions map[string]Condition
}{conditions: map[string]Condition{}}

// Compile checks a condition. It remembers recent ones.
func Compile(text string) (Condition, error) {
	cache.Lock()
	defer cache.Unlock()
	if known := cache.conditions[text]; known != nil {
		return known, nil
	}
	if len(text) > maxLength {
		return nil, fmt.Errorf("it is longer than %d bytes", maxLength)
	}
	tree, err := parser.Parse(text)
	if fault, ok := errors.AsType[*file.Error](err); ok {
		return nil, fmt.Errorf("%s at character %d", fault.Message, fault.From+1)
	} else if err != nil {
		return nil, err
	}
	var c compiler
	holds := c.condition(tree.Node)
	if c.err != nil {
		return nil, c.err
	}
	if len(cache.conditions) == maxCached {
		clear(cache.conditions)
	}
	cache.conditions[text] = holds
	return holds, nil
}

// A compiler keeps the first mistake. After one, what its methods return must not be called.
type compiler struct{ err error }

func (c *compiler) failf(format string, args ...any) {
	if c.err == nil {
		c.err = fmt.Errorf(format, args...)
	}
}

func (c *compiler) condition(node ast.Node) Condition {
	switch n := node.(type) {
	case *ast.BoolNode:
		return func(map[string]string) bool { return n.Value }
	case *ast.IdentifierNode, *ast.MemberNode:
		label := c.operand(n)
		return func(labels map[string]string) bool { return label(labels).text == "true" }
	case *ast.UnaryNode:
		if n.Operator == "not" || n.Operator == "!" {
			return c.negation(n)
		}
	case *ast.BinaryNode:
		if holds := c.binary(n); holds != nil {
			return holds
		}
	}
	c.failf(`%s is not a condition; compare a label, as in zone == "north"`, node)
	return nil
}

func (c *compiler) negation(n *ast.UnaryNode) Condition {
	holds := c.condition(n.Node)
	// "a not in b" is a comparison, and differs from "not (a in b)" only in where the "not" is.
	if inner, ok := n.Node.(*ast.BinaryNode); ok && inner.Left.Location().From < n.Location().From {
		left := c.operand(inner.Left)
		return func(labels map[string]string) bool { return left(labels).present && !holds(labels) }
	}
	return func(labels map[string]string) bool { return !holds(labels) }
}

// binary returns nil for an operator that makes no condition.
func (c *compiler) binary(n *ast.BinaryNode) Condition {
	compare := comparisons[n.Operator]
	switch _, withNil := n.Right.(*ast.NilNode); {
	case n.Operator == "and" || n.Operator == "&&":
		left, right := c.condition(n.Left), c.condition(n.Right)
		return func(labels map[string]string) bool { return left(labels) && right(labels) }
	case n.Operator == "or" || n.Operator == "||":
		left, right := c.condition(n.Left), c.condition(n.Right)
		return func(labels map[string]string) bool { return left(labels) || right(labels) }
	case n.Operator == "in":
		return c.membership(c.operand(n.Left), n.Right)
	case n.Operator == "matches":
		return c.match(c.operand(n.Left), n.Right)
	case withNil && (n.Operator == "==" || n.Operator == "!="):
		left := c.operand(n.Left)
		return func(labels map[string]string) bool { return left(labels).present == (n.Operator == "!=") }
	case compare != nil:
		return comparison(c.operand(n.Left), compare, c.operand(n.Right))
	}
	return nil
}

var comparisons = map[string]func(a, b value) bool{
	"==":         equal,
	"!=":         func(a, b value) bool { return !equal(a, b) },
	"<":          ordered(-1),
	"<=":         ordered(-1, 0),
	">":          ordered(1),
	">=":         ordered(1, 0),
	"contains":   func(a, b value) bool { return strings.Contains(a.text, b.text) },
	"startsWith": func(a, b value) bool { return strings.HasPrefix(a.text, b.text) },
	"endsWith":   func(a, b value) bool { return strings.HasSuffix(a.text, b.text) },
}

func comparison(left operand, compare func(a, b value) bool, right operand) Condition {
	return func(labels map[string]string) bool {
		a, b := left(labels), right(labels)
		return a.present && b.present && compare(a, b)
	}
}

func (c *compiler) membership(element operand, set ast.Node) Condition {
	switch n := set.(type) {
	case *ast.ArrayNode:
		var choices []Condition
		for _, choice := range n.Nodes {
			choices = append(choices, comparison(element, equal, c.operand(choice)))
		}
		return func(labels map[string]string) bool {
			return slices.ContainsFunc(choices, func(holds Condition) bool { return holds(labels) })
		}
	case *ast.BinaryNode:
		if n.Operator == ".." {
			above, below := comparison(element, ordered(1, 0), c.operand(n.Left)), comparison(element, ordered(-1, 0), c.operand(n.Right))
			return func(labels map[string]string) bool { return above(labels) && below(labels) }
		}
	}
	c.failf(`"in" takes a list or a range, such as ["a", "b"] or 1..4, not %s`, set)
	return nil
}

func (c *compiler) match(subject operand, pattern ast.Node) Condition {
	quoted, ok := pattern.(*ast.StringNode)
	if !ok {
		c.failf(`"matches" takes a pattern in quotes, not %s`, pattern)
		return nil
	}
	re, err := regexp.Compile(quoted.Value)
	if err != nil {
		c.failf("%v", err)
	}
	return func(labels map[string]string) bool {
		v := subject(labels)
		return v.present && re.MatchString(v.text)
	}
}
