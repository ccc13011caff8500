package simulate

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
	"github.com/tsdlplatform/tsdl-platform/tsdl/condition"
)

// side is that of the square over which random nodes are spread.
const side = 100

// layoutColumns are those that a layout must have. Any others are further properties.
var layoutColumns = []string{"node", "parent", "x", "y"}

// A site is a node as it starts. One without a parent joins through the root, which is the first.
type site struct {
	name, parent string
	tier         int
	properties   condition.Properties
	line         int
}

func scatter(nodes int, random *rand.Rand) []site {
	sites := make([]site, nodes)
	for i := range sites {
		sites[i] = site{name: strconv.Itoa(i), properties: condition.Properties{
			"x": decimal(side * random.Float64()), "y": decimal(side * random.Float64()),
		}}
	}
	return sites
}

func decimal(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }

func readLayout(path string) ([]site, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, contract.Wrong.Errorf("cannot read the layout: %v", err)
	}
	sites, err := parseLayout(data)
	if err != nil {
		return nil, contract.Wrong.Errorf("%s:%v", path, err)
	}
	return sites, nil
}

// parseLayout returns the sites by tier. Its errors start with the line.
func parseLayout(data []byte) ([]site, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil {
		return nil, fmt.Errorf("1: %w", err)
	}
	data = []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)))
	reader, header := findHeader(data)
	if reader == nil {
		return nil, errors.New("1: found no header with the columns node, parent, x and y")
	}
	for i, name := range header {
		if name != "" && slices.Index(header, name) < i {
			line, _ := reader.FieldPos(0)
			return nil, fmt.Errorf("%d: the column %q is there twice", line, name)
		}
	}
	var sites []site
	for {
		row, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return arrange(sites)
		}
		if wrong, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, fmt.Errorf("%d: %w", wrong.StartLine, wrong.Err)
		}
		if strings.TrimSpace(strings.Join(row, "")) == "" {
			continue
		}
		s, err := parseSite(header, row)
		if s.line, _ = reader.FieldPos(0); err != nil {
			return nil, fmt.Errorf("%d: %w", s.line, err)
		}
		if sites = append(sites, s); len(sites) > maxNodes {
			return nil, fmt.Errorf("%d: there are more than %d nodes", s.line, maxNodes)
		}
	}
}

// findHeader returns a reader that is past the header, with the separator that the header uses.
func findHeader(data []byte) (*csv.Reader, []string) {
	const titleRows = 10
	for _, separator := range ",;\t|" {
		reader := csv.NewReader(bytes.NewReader(data))
		reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
		for range titleRows {
			row, _ := reader.Read() // A row that is not CSV is not the header.
			for i, name := range row {
				row[i] = strings.TrimSpace(name)
				if lower := strings.ToLower(row[i]); slices.Contains(layoutColumns, lower) {
					row[i] = lower
				}
			}
			if !slices.ContainsFunc(layoutColumns, func(name string) bool { return !slices.Contains(row, name) }) {
				return reader, row
			}
		}
	}
	return nil, nil
}

func parseSite(header, row []string) (site, error) {
	s := site{properties: condition.Properties{}}
	for i, value := range row {
		switch value = strings.TrimSpace(value); {
		case value == "":
		case i >= len(header):
			return s, fmt.Errorf("the row has %d fields, but the header has %d", len(row), len(header))
		case header[i] == "node":
			s.name = value
		case header[i] == "parent":
			s.parent = value
		case header[i] != "":
			s.properties[header[i]] = value
		}
	}
	if s.name == "" {
		return s, errors.New("the node has no name")
	}
	for _, axis := range []string{"x", "y"} {
		if value, ok := condition.Number(s.properties[axis]); !ok || !(math.Abs(value) <= 1e100) {
			return s, fmt.Errorf("%s of node %q is %q: write a number such as 12.5", axis, s.name, s.properties[axis])
		}
	}
	return s, nil
}

// arrange checks that the sites form one tree, and gives each its tier.
func arrange(sites []site) ([]site, error) {
	if len(sites) == 0 {
		return nil, errors.New("1: the layout has no nodes")
	}
	lines, children := map[string]int{}, map[string][]site{}
	for _, s := range sites {
		if line, twice := lines[s.name]; twice {
			return nil, fmt.Errorf("%d: node %q is already on line %d", s.line, s.name, line)
		}
		lines[s.name], children[s.parent] = s.line, append(children[s.parent], s)
	}
	for _, s := range sites {
		if s.parent != "" && lines[s.parent] == 0 {
			return nil, fmt.Errorf("%d: the parent %q of node %q is not in the layout; leave the root's empty", s.line, s.parent, s.name)
		}
	}
	tree := children[""]
	if len(tree) > 1 {
		return nil, fmt.Errorf("%d: node %q has no parent, but %q is already the root", tree[1].line, tree[1].name, tree[0].name)
	}
	for i := 0; i < len(tree); i++ {
		for _, s := range children[tree[i].name] {
			s.tier = tree[i].tier + 1
			tree = append(tree, s)
		}
		delete(lines, tree[i].name)
	}
	for _, s := range sites {
		if lines[s.name] != 0 {
			return nil, fmt.Errorf("%d: the parents of node %q form a cycle, and never reach a root with an empty parent", s.line, s.name)
		}
	}
	return tree, nil
}
