package chart

import (
	"image/color"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const mapSide, legendWidth vg.Length = 560, 150

var faint = color.Gray{0xb8}

// A Tree is a map of a routing tree, with the path of one query.
type Tree struct {
	Title string
	Nodes []Node
}

// A Node is a point of a Tree. The root has no Parent.
type Node struct {
	Name, Parent      string
	X, Y              float64
	Received, Matches bool
}

// Save writes the map as SVG or PNG, by the path's ending.
func (t Tree) Save(path string) error {
	d := plot.New()
	d.X.Label.Text, d.Y.Label.Text = "x", "y"
	d.X.Min, d.X.Max, d.Y.Min, d.Y.Max = math.Inf(1), math.Inf(-1), math.Inf(1), math.Inf(-1)
	for _, n := range t.Nodes {
		d.X.Min, d.X.Max, d.Y.Min, d.Y.Max = min(d.X.Min, n.X), max(d.X.Max, n.X), min(d.Y.Min, n.Y), max(d.Y.Max, n.Y)
	}
	for _, axis := range []*plot.Axis{&d.X, &d.Y} {
		axis.Label.TextStyle.Font.Variant, axis.Tick.Label.Font.Variant, axis.Padding = "Sans", "Sans", 10
	}
	d.Add(treeMap{t, newPens(len(t.Nodes))})

	legend, key := plot.NewLegend(), newPens(1)
	legend.Top, legend.Left, legend.Padding, legend.TextStyle.Font.Variant = true, true, 5, "Sans"
	legend.Add("Root", &plotter.Scatter{GlyphStyle: key.root})
	legend.Add("Matches", &plotter.Scatter{GlyphStyle: key.matching})
	legend.Add("Asked, no match", &plotter.Scatter{GlyphStyle: key.asked})
	legend.Add("Not asked", &plotter.Scatter{GlyphStyle: key.spared})
	legend.Add("The query's path", &plotter.Line{LineStyle: key.path})
	legend.Add("Other links", &plotter.Line{LineStyle: key.link})
	return save(path, t.Title, mapSide+legendWidth, mapSide+heading, func(page draw.Canvas) {
		d.Draw(draw.Crop(page, gap, -legendWidth, gap, -heading))
		legend.Draw(draw.Crop(page, mapSide+gap, 0, 0, -heading))
	})
}

type pens struct {
	root, matching, asked, spared draw.GlyphStyle
	path, link                    draw.LineStyle
}

// newPens returns styles that are finer the more nodes there are.
func newPens(nodes int) pens {
	size := vg.Length(min(max(40/math.Sqrt(float64(nodes)), 0.8), 4))
	dot := func(c color.Color, radius vg.Length) draw.GlyphStyle {
		return draw.GlyphStyle{Color: c, Radius: radius, Shape: draw.CircleGlyph{}}
	}
	return pens{
		root:     draw.GlyphStyle{Color: color.Black, Radius: 8, Shape: draw.SquareGlyph{}},
		matching: dot(marked, size), asked: dot(plain, size), spared: dot(faint, 0.7*size),
		path: draw.LineStyle{Color: plain, Width: size / 3}, link: draw.LineStyle{Color: faint, Width: size / 8},
	}
}

type treeMap struct {
	Tree
	pens
}

// Plot implements [plot.Plotter]. It draws what the query reached over the rest.
func (t treeMap) Plot(c draw.Canvas, d *plot.Plot) {
	x, y := d.Transforms(&c)
	points := map[string]vg.Point{}
	for _, n := range t.Nodes {
		points[n.Name] = vg.Point{X: x(n.X), Y: y(n.Y)}
	}
	for layer, line := range []draw.LineStyle{t.link, t.path} {
		for _, n := range t.Nodes {
			if parent, ok := points[n.Parent]; ok && n.Received == (layer == 1) {
				c.StrokeLines(line, []vg.Point{parent, points[n.Name]})
			}
		}
	}
	for _, n := range t.Nodes {
		glyph := t.spared
		if n.Matches {
			glyph = t.matching
		} else if n.Received {
			glyph = t.asked
		}
		if c.DrawGlyphNoClip(glyph, points[n.Name]); n.Parent == "" {
			c.DrawGlyphNoClip(t.root, points[n.Name])
		}
	}
}
