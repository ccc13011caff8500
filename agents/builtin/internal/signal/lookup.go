package signal

import (
	"errors"
	"math"
	"slices"
	"sort"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/lines"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/signal/rows"
	"github.com/tsdlplatform/tsdl-platform/internal/senttable"
)

var lookupClass = agents.Define[lookup]("lookup", `Interpolates linearly in a table.`+"\n\n```xml"+`
<agent name="throttle" class="lookup" period="10">
  <parameter name="table">0 20; 5 20; 8 100</parameter>
</agent>
`+"```"+`

With an input, the agent looks that input up, as for a sensor's curve. Without an input, it looks up the seconds
since the start, and needs a period.

Give either `+"`table`"+` or `+"`path`"+`. Each row has an x and its value, and x must rise or fall from row to row. Two
rows with the same x make a jump. At exactly that x, the value on the side of greater x holds. Beyond the
table's ends, the end values hold. A file is read once, when the model is checked, in the same way as by `+"`csv.read`"+`.`)

type lookup struct {
	Table    string              `param:"table" doc:"Rows of two numbers, separated by semicolons."`
	Path     string              `param:"path" doc:"A CSV file with a column of x and a column of values."`
	By       string              `param:"by" doc:"The file's column that holds x. The default is the first."`
	Column   string              `param:"column" doc:"The file's column that holds the values. Give it if the file has more than two columns."`
	Decimal  string              `param:"decimal" enum:". ," doc:"The file's decimal mark, if its numbers could be read in two ways."`
	Encoding string              `param:"encoding" doc:"The file's encoding. UTF-8, UTF-16 and Windows-1252 are recognised without it."`
	X        agents.In[float64]  `input:"x" optional:"true" doc:"What to look up. Without it, the time."`
	Value    agents.Out[float64] `output:"value" doc:"The interpolated value."`

	// xs rise, and ys are their values.
	xs, ys   []float64
	overTime bool
}

func (l *lookup) Declare(s *agents.Shape) (err error) {
	switch hasTable := l.Table != "" || s.Secret("table"); {
	case s.Secret("path"):
		return agents.BadParam("path", "it cannot come from the environment, because the file is read when the model is checked")
	case hasTable && l.Path != "":
		return agents.BadParam("path", `give either "table" or "path", not both`)
	case !hasTable && l.Path == "":
		return errors.New(`it needs the parameter "table" or "path"`)
	case hasTable && l.By+l.Column != "":
		return errors.New(`"by" and "column" choose columns of a file, so they need "path"`)
	case s.Secret("table"):
		return nil
	case !hasTable:
		s.Reads = l.Path
		source := lines.Source{Files: s.Files, Path: l.Path, Sent: senttable.Take(s)}
		if source.Encoding, err = lines.Encoding(l.Encoding); err != nil {
			return agents.BadParam("encoding", "%v", err)
		}
		if s.Memo, err = l.readPoints(source); err != nil {
			return agents.BadParam("path", "%s: %v", l.Path, err)
		}
	}
	return l.load(s)
}

func (l *lookup) Start(env agents.Env) error {
	l.overTime = len(env.Shape().Inputs) == 0
	return l.load(env.Shape())
}

func (l *lookup) load(s *agents.Shape) error {
	param, text := "table", l.Table
	if l.Path != "" {
		param, text = "path", s.Memo
	}
	points, err := rows.Parse(text)
	if err != nil {
		return agents.BadParam(param, "%v", err)
	}
	if n := len(points[0]); n != 2 {
		return agents.BadParam(param, `a row needs 2 numbers, not %d; write rows like "0 10; 2.5 40"`, n)
	}
	falling := points[0][0] > points[len(points)-1][0]
	for i, point := range points {
		if i > 0 && point[0] != l.xs[i-1] && point[0] < l.xs[i-1] != falling {
			return agents.BadParam(param, "row %d is out of order: its x is %v, after %v", i+1, point[0], l.xs[i-1])
		}
		l.xs, l.ys = append(l.xs, point[0]), append(l.ys, point[1])
	}
	if falling {
		slices.Reverse(l.xs)
		slices.Reverse(l.ys)
	}
	return nil
}

func (l *lookup) Step(t agents.Tick) error {
	if l.overTime {
		l.Value.Set(l.at(t.Elapsed.Seconds()))
	} else {
		l.Value.Set(l.at(l.X.Get()))
	}
	return nil
}

func (l *lookup) at(x float64) float64 {
	i := sort.Search(len(l.xs), func(i int) bool { return l.xs[i] > x })
	switch {
	case math.IsNaN(x):
		return x
	case i == 0:
		return l.ys[0]
	case i == len(l.xs):
		return l.ys[i-1]
	}
	share := (x - l.xs[i-1]) / (l.xs[i] - l.xs[i-1])
	return l.ys[i-1] + float64(share*(l.ys[i]-l.ys[i-1]))
}
