package formula

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/expr-lang/expr/file"
)

// goTypes renames the Go types in expr-lang's messages.
var goTypes = strings.NewReplacer("[]float64", "floats", "float64", "float", "[]interface {}", "list", "interface {}", "any")

// An Error is a mistake in a formula.
type Error struct {
	// Character is its place in the formula, counted from 1, or zero if it has none.
	Character int
	Message   string
}

func (e *Error) Error() string {
	if e.Character == 0 {
		return e.Message
	}
	return fmt.Sprintf("at character %d: %s", e.Character, e.Message)
}

// explain puts a problem with a formula on one line, with its place in the text.
func explain(err error, text string) *Error {
	located, ok := errors.AsType[*file.Error](err)
	if !ok {
		return &Error{Message: err.Error()}
	}
	return &Error{Character: min(located.From+1, utf8.RuneCountInString(text)), Message: goTypes.Replace(located.Message)}
}

// reword puts an error of the virtual machine in this package's words, and cuts short any input in it.
func reword(err error) error {
	located, ok := errors.AsType[*file.Error](err)
	switch {
	case !ok:
		return err
	case located.Message == "memory budget exceeded":
		return errMemory
	}
	return fmt.Errorf("%.300s", goTypes.Replace(located.Message))
}

func typeName(boxed any) string { return goTypes.Replace(fmt.Sprintf("%T", boxed)) }

// brief names a value in a message. It leaves out what a list or map holds, which can be vast.
func brief(boxed any) string {
	switch v := boxed.(type) {
	case nil:
		return "nil"
	case string:
		return fmt.Sprintf("%.100q", v)
	case bool, int, int64, float64:
		return fmt.Sprint(v)
	}
	return "a value of type " + typeName(boxed)
}

var plainPath = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL_][\pL\d_]*(\.[\pL_][\pL\d_]*)*$`) })

// spell returns a label as a formula has to write it.
func spell(label string) string {
	if plainPath().MatchString(label) {
		return label
	}
	return "$env[" + strconv.Quote(label) + "]"
}

// suggest returns a question that offers the known name nearest to name, or "" if none is near.
func suggest(name string, known []string) string {
	const longest = 100 // bounds the work, which is quadratic
	if len(name) > longest {
		return ""
	}
	best, fewest := "", (len(name)+1)/3+1
	for _, candidate := range known {
		if n := typos(strings.ToLower(name), strings.ToLower(candidate)); n < fewest {
			best, fewest = candidate, n
		}
	}
	switch spelt := spell(best); {
	case best == "":
		return ""
	case spelt != best:
		return "; did you mean " + spelt + "?"
	}
	return fmt.Sprintf("; did you mean %q?", best)
}

// typos counts the bytes to add, remove, change or swap with a neighbour to turn a into b.
func typos(a, b string) int {
	width := len(b) + 1
	cost := make([]int, (len(a)+1)*width)
	for at := range cost {
		switch i, j := at/width, at%width; {
		case i == 0 || j == 0:
			cost[at] = i + j
		case a[i-1] == b[j-1]:
			cost[at] = cost[at-width-1]
		case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
			cost[at] = 1 + min(cost[at-1], cost[at-width], cost[at-2*width-2])
		default:
			cost[at] = 1 + min(cost[at-1], cost[at-width], cost[at-width-1])
		}
	}
	return cost[len(cost)-1]
}
