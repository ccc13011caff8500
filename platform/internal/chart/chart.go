// Package chart draws comparisons as a page of small bar charts, and routing trees as maps.
package chart

import (
	"bytes"
	"fmt"
	"image/color"
	"math"
	"os"
	"path/filepath"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"
)

const (
	columns                           = 3
	panelWidth, panelHeight vg.Length = 260, 190
	heading, gap            vg.Length = 40, 18
	pngDPI                            = 110
)

// The colours are from Okabe and Ito's palette, which people with colour blindness can tell apart.
var plain, marked = color.RGBA{0x56, 0xb4, 0xe9, 0xff}, color.RGBA{0xd5, 0x5e, 0x00, 0xff}

// A Page compares the same candidates in several respects.
type Page struct {
	Title      string
	Candidates []string
	// Marked names the candidate that stands out.
	Marked string
	Panels []Panel
}

// A Panel is one bar chart.
type Panel struct {
	Title string
	// Values holds a number from 0 up for each candidate, or NaN where it has none. Format prints one.
	Values []float64
	Format string
	// Log asks for a logarithmic scale, which starts at 1.
	Log bool
}

// Check tells whether a page could be saved under a path.
func Check(path string) error {
	if ext := strings.ToLower(filepath.Ext(path)); ext != ".svg" && ext != ".png" {
		return fmt.Errorf("cannot plot to %s: its name must end in .svg or .png", path)
	}
	if info, err := os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() {
		return fmt.Errorf("cannot plot to %s: there is no folder %s", path, filepath.Dir(path))
	}
	return nil
}

// Save writes the page as SVG or PNG, by the path's ending.
func (p Page) Save(path string) error {
	tiles := draw.Tiles{
		Cols: columns, Rows: (len(p.Panels) + columns - 1) / columns,
		PadX: gap, PadY: gap, PadLeft: gap, PadRight: gap, PadBottom: gap, PadTop: heading,
	}
	return save(path, p.Title, columns*panelWidth, vg.Length(tiles.Rows)*panelHeight+heading, func(page draw.Canvas) {
		for i, panel := range p.Panels {
			bars{p, panel}.diagram().Draw(tiles.At(page, i%columns, i/columns))
		}
	})
}

// save writes a white page with a title, and whatever fill draws on it.
func save(path, text string, width, height vg.Length, fill func(draw.Canvas)) error {
	if err := Check(path); err != nil {
		return err
	}
	var canvas vg.CanvasWriterTo = vgsvg.New(width, height)
	if strings.EqualFold(filepath.Ext(path), ".png") {
		canvas = vgimg.PngCanvas{Canvas: vgimg.NewWith(vgimg.UseWH(width, height), vgimg.UseDPI(pngDPI))}
	}
	page := draw.New(canvas)
	page.SetColor(color.White)
	page.Fill(page.Path())
	title := plot.New().Title.TextStyle
	title.Font.Variant, title.Font.Size = "Sans", 14
	page.FillText(title, vg.Point{X: width / 2, Y: height - 10}, text)
	fill(page)

	var file bytes.Buffer
	if _, err := canvas.WriteTo(&file); err != nil {
		return fmt.Errorf("plot to %s: %w", path, err)
	}
	return os.WriteFile(path, file.Bytes(), 0o666)
}

// bars draws one panel. Each bar carries its number, so there is no vertical axis.
type bars struct {
	page Page
	Panel
}

func (b bars) height(value float64) float64 {
	switch {
	case math.IsNaN(value):
		return 0
	case b.Log:
		return math.Log10(max(value, 1))
	}
	return value
}

func (b bars) diagram() *plot.Plot {
	d := plot.New()
	d.Title.Text = b.Title
	if b.Log {
		d.Title.Text += " (log scale)"
	}
	d.Title.TextStyle.Font.Variant, d.X.Tick.Label.Font.Variant = "Sans", "Sans"
	d.NominalX(b.page.Candidates...)
	d.HideY()
	d.X.Min, d.X.Max, d.X.Padding, d.X.Width = -0.5, float64(len(b.Values))-0.5, 0, 0.5
	d.Y.Min, d.Y.Max = 0, 0
	for _, value := range b.Values {
		// The room above is for the number.
		d.Y.Max = max(d.Y.Max, 1.15*b.height(value))
	}
	if d.Y.Max == 0 {
		d.Y.Max = 1
	}
	d.Add(b)
	return d
}

// Plot implements [plot.Plotter].
func (b bars) Plot(c draw.Canvas, d *plot.Plot) {
	x, y := d.Transforms(&c)
	text := d.X.Tick.Label
	text.YAlign = draw.YBottom
	for i, value := range b.Values {
		left, right, top := x(float64(i)-0.35), x(float64(i)+0.35), y(b.height(value))
		colour, label := plain, fmt.Sprintf(b.Format, value)
		if b.page.Candidates[i] == b.page.Marked {
			colour = marked
		}
		if math.IsNaN(value) {
			label = "–"
		}
		c.FillPolygon(colour, []vg.Point{{X: left, Y: y(0)}, {X: left, Y: top}, {X: right, Y: top}, {X: right, Y: y(0)}})
		c.FillText(text, vg.Point{X: x(float64(i)), Y: top + 2}, label)
	}
}
