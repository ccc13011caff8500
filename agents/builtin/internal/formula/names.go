package formula

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/cell"
	"github.com/tsdlplatform/tsdl-platform/internal/zone"
)

// A source is one formula on its way from text to closures.
type source struct {
	// name is that of the formula's parameter.
	name string
	// formula is what it becomes.
	formula *formula
	tree    *parser.Tree
	config  *conf.Config
	inputs  []agents.Binding
	// earlier holds the agent's formulas above this one.
	earlier []*formula
	// variables holds what the tree's identifiers stand for, under names that no formula can use.
	variables map[string]term
	// locals holds the names declared with let, and bareLocals those that stand for a bare number.
	locals, bareLocals map[string]bool
	// patterns holds the regular expressions that are written out, by their text.
	patterns map[string]pattern
	// zone is the model's. Read it with location.
	zone *time.Location
	uses
	// err is the first problem found.
	err error
}

// ambient holds the names that every formula sees, unless an input hides them.
var ambient = map[string]term{
	"t":   floatTerm(func(s *scope) float64 { return s.elapsed.Seconds() }).flatAs(cell.Elapsed),
	"dt":  floatTerm(func(s *scope) float64 { return s.dt.Seconds() }).flatAs(cell.Dt),
	"pi":  floatConstant(math.Pi),
	"inf": floatConstant(math.Inf(1)),
	"nan": floatConstant(math.NaN()),
}

// parse reads a formula and resolves its names.
func parse(name, text string, s *agents.Shape, earlier []*formula) (*source, error) {
	if strings.TrimSpace(text) == "" {
		return nil, errors.New("the formula is empty")
	}
	src := &source{
		name: name, config: newConfig(), inputs: s.Inputs, earlier: earlier, zone: zone.Unpack(s.Zone),
		variables: map[string]term{}, locals: map[string]bool{}, bareLocals: map[string]bool{}, patterns: map[string]pattern{},
	}
	var err error
	if src.tree, err = parser.ParseWithConfig(text, src.config); err != nil {
		return nil, err
	}
	if err := src.unshare(); err != nil {
		return nil, err
	}
	src.compilePatterns()
	src.walk(toOwnCall)
	src.walk(src.declare)
	src.walk(src.joinPath)
	resolved := map[ast.Node]bool{}
	src.walk(func(node *ast.Node) {
		if call, ok := (*node).(*ast.CallNode); ok {
			src.resolveCall(node, call)
			resolved[call.Callee], resolved[*node] = true, true
		}
	})
	src.walk(func(node *ast.Node) {
		if id, ok := (*node).(*ast.IdentifierNode); ok && !resolved[id] && !src.locals[id.Value] {
			src.resolveName(node, id.Value)
		}
	})
	return src, src.err
}

func (src *source) fail(at ast.Node, format string, args ...any) {
	if src.err == nil {
		src.err = &file.Error{Location: at.Location(), Message: fmt.Sprintf(format, args...)}
	}
}

// toOwnCall turns x in a..b into a call of one of [functions], and also ::max(x), which names expr-lang's.
func toOwnCall(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.BinaryNode:
		if ends, ok := n.Right.(*ast.BinaryNode); ok && n.Operator == "in" && ends.Operator == ".." {
			patchCall(node, rangeTest, n.Left, ends.Left, ends.Right)
		}
	case *ast.BuiltinNode:
		if functions[n.Name] != nil {
			patchCall(node, n.Name, n.Arguments...)
		}
	}
}

func patchCall(node *ast.Node, function string, args ...ast.Node) {
	ast.Patch(node, &ast.CallNode{Callee: &ast.IdentifierNode{Value: function}, Arguments: args})
}

func (src *source) declare(node *ast.Node) {
	if let, ok := (*node).(*ast.VariableDeclaratorNode); ok {
		if _, taken := ambient[let.Name]; taken || len(src.find(let.Name)) > 0 {
			src.fail(let, "the name %q is already in use", let.Name)
		}
		src.locals[let.Name] = true
	}
}

// joinPath turns a.b, a["b"] and $env["a.b"] into the one identifier a.b.
func (src *source) joinPath(node *ast.Node) {
	member, ok := (*node).(*ast.MemberNode)
	if !ok || member.Method {
		return
	}
	head, named := member.Node.(*ast.IdentifierNode)
	tail, literal := member.Property.(*ast.StringNode)
	if !named || !literal || src.locals[head.Value] {
		return
	}
	if head.Value == "$env" {
		head.Value = tail.Value
	} else {
		head.Value += "." + tail.Value
	}
	*node = head
}

// resolveCall checks that a function exists, and replaces stale(x) by a variable.
func (src *source) resolveCall(node *ast.Node, call *ast.CallNode) {
	callee, ok := call.Callee.(*ast.IdentifierNode)
	switch {
	case !ok || functions[callee.Value] != nil:
	case dateParts[callee.Value] != nil:
		src.resolveDatePart(node, call, callee.Value)
	case irreproducible[callee.Value]:
		src.fail(call, "%s is not available, because its result could differ between runs", callee.Value)
	case callee.Value != "stale":
		known := slices.Concat(slices.Sorted(maps.Keys(functions)), slices.Sorted(maps.Keys(builtins)), slices.Sorted(maps.Keys(dateParts)), []string{"stale"})
		src.fail(call, "unknown function %q%s", callee.Value, suggest(callee.Value, known))
	default:
		var arg *ast.IdentifierNode
		if len(call.Arguments) == 1 {
			arg, _ = call.Arguments[0].(*ast.IdentifierNode)
		}
		if arg == nil {
			src.fail(call, "stale takes the name of one input")
		} else if i, ok := src.input(arg, arg.Value); ok {
			src.tested = append(src.tested, i)
			src.define(node, "stale "+arg.Value, boolTerm(func(s *scope) bool { return s.Inputs[i].Stale() || !s.Inputs[i].Has() }).flatAs(cell.Constant))
		}
	}
}

// resolveName takes the first that has the name: an input, an ambient name, an earlier formula, the key, or the time.
func (src *source) resolveName(node *ast.Node, name string) {
	value, isAmbient := ambient[name]
	switch earlier, free := src.findEarlier(name), len(src.find(name)) == 0; {
	case free && isAmbient:
		src.bySecond = src.bySecond || name == "t"
		src.define(node, "ambient "+name, value)
	case free && earlier != nil:
		src.useEarlier(node, earlier)
	case free && name == timeName && src.findKey(name) == nil:
		src.bySecond = true
		src.define(node, "ambient "+name, timeTerm)
	default:
		if i, ok := src.input(*node, name); ok {
			src.read, src.untyped = append(src.read, i), src.untyped || src.inputs[i].Type == agents.Unknown
			src.define(node, "input "+name, inputTerm(i, src.inputs[i].Type))
		}
	}
}

func (src *source) define(node *ast.Node, name string, value term) {
	src.variables[name] = value
	ast.Patch(node, &ast.IdentifierNode{Value: name})
}

// find lists the inputs that have the name as their label or, failing that, as their alias. It leaves out the key.
func (src *source) find(name string) []int {
	var labelled, aliased []int
	for i, b := range src.inputs {
		switch {
		case b.Key:
		case b.Label == name:
			labelled = append(labelled, i)
		case b.Alias == name && name != "":
			aliased = append(aliased, i)
		}
	}
	if labelled != nil {
		return labelled
	}
	return aliased
}

// findKey lists the input that holds the key, if it has the name.
func (src *source) findKey(name string) []int {
	if i := slices.IndexFunc(src.inputs, func(b agents.Binding) bool { return b.Key && (b.Label == name || b.Alias == name) }); i >= 0 {
		return []int{i}
	}
	return nil
}

// input returns the index of the one input that has the name.
func (src *source) input(at ast.Node, name string) (int, bool) {
	found := src.find(name)
	if found == nil {
		found = src.findKey(name)
	}
	switch {
	case len(found) == 1:
		return found[0], true
	case len(found) > 1:
		src.fail(at, "%q could mean any of %d inputs; tell them apart with as=\"…\"", name, len(found))
	case name == "$env":
		src.fail(at, `$env takes a label in quotes, as in $env["tank-1"]`)
	case src.findEarlier(name) != nil:
		src.fail(at, "stale takes the name of an input, and %q is a formula", name)
	case dateParts[name] != nil:
		src.fail(at, "unknown name %q; did you mean %s()?", name, name)
	case src.err == nil:
		src.fail(at, "unknown name %q%s", name, src.hint(name))
	}
	return 0, false
}

// hint offers the nearest spelling of an unknown name, or else the names that there are.
func (src *source) hint(name string) string {
	const listed = 8
	var names, spelt []string
	for _, b := range src.inputs {
		if b.Alias != "" {
			names = append(names, b.Alias)
		}
		names = append(names, b.Label)
		if len(spelt) < listed {
			spelt = append(spelt, spell(b.Label))
		}
	}
	for _, f := range src.earlier {
		names = append(names, f.name)
	}
	if hint := suggest(name, append(names, "t", "dt", "pi", timeName)); hint != "" {
		return hint
	}
	if len(spelt) == 0 {
		return "; the agent has no inputs"
	}
	if more := len(src.inputs) - listed; more > 0 {
		spelt = append(spelt, "and "+strconv.Itoa(more)+" more")
	}
	return "; the inputs are " + strings.Join(spelt, ", ")
}
