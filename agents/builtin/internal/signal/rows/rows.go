// Package rows reads the tables and matrices that a model writes in a parameter.
package rows

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// Parse reads rows of finite numbers, all of one length. Semicolons end the rows or, in a text that
// has none, line breaks do. Spaces or commas separate the numbers.
func Parse(text string) ([][]float64, error) {
	separator := ";"
	if !strings.Contains(text, separator) {
		separator = "\n"
	}
	var rows [][]float64
	for line := range strings.SplitSeq(text, separator) {
		value, err := agents.ParseValue(agents.Floats, line)
		switch row, number := value.Floats, len(rows)+1; {
		case err != nil:
			return nil, fmt.Errorf("row %d: %w", number, err)
		case len(row) == 0:
		case slices.ContainsFunc(row, func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }):
			return nil, fmt.Errorf("row %d: the numbers must be finite", number)
		case len(rows) > 0 && len(row) != len(rows[0]):
			return nil, fmt.Errorf("row %d is of length %d, but row 1 of length %d", number, len(row), len(rows[0]))
		default:
			rows = append(rows, row)
		}
	}
	if len(rows) == 0 {
		return nil, errors.New("it has no numbers")
	}
	return rows, nil
}
