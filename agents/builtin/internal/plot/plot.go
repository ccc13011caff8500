// Package plot holds the class that draws time diagrams.
package plot

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/outfile"
)

// Classes returns plot.
func Classes() []agents.Class { return []agents.Class{plotClass} }

var plotClass = agents.Define[plot]("plot", `Draws its inputs against time, as an SVG or PNG picture.`+"\n\n```xml"+`
<agent name="picture" class="plot">
  <input name="engine" attribute="speed"/>
  <parameter name="path">speed.svg</parameter>
  <parameter name="title">Thrust increase</parameter>
  <parameter name="y-label">Spool speed (rpm)</parameter>
</agent>
`+"```"+`

Each number or bool becomes a curve, which the legend names by its label. Text and vectors are left out.
A stale value, NaN or an infinity leaves a gap. In a long run, a curve is thinned to a few thousand points, but
its spikes stay visible.

The picture is written when the run ends, and in real time also every few seconds. A virtual run replaces the picture
of an earlier virtual run. Any other earlier picture is kept, with its date added to its name.`, agents.Sink|agents.Blocking|agents.Keyless)

const maxCurves = 256

// redraw is how often the picture is brought up to date in real time.
var redraw = 3 * time.Second

type plot struct {
	Path   string `param:"path" required:"true" doc:"The file to write, ending in .svg or .png."`
	Title  string `param:"title" doc:"The heading."`
	XLabel string `param:"x-label" doc:"The name of the time axis. Its unit is added." default:"Time"`
	YLabel string `param:"y-label" doc:"The name of the value axis. By default it is the only curve's label, or Value."`

	Inputs []agents.Input `input:"*" doc:"The values to draw."`
	Data   recording      `state:"data"`
	// Began and Saved are when a run in real time first started and was last saved, in Unix
	// nanoseconds by the system's clock.
	Began int64 `state:"began"`
	Saved int64 `state:"saved"`

	env     agents.Env
	sources []int // the input of each curve
	stop    chan struct{}
	painter sync.WaitGroup
	// mu guards Data and changed against the painter, which only reads Data.
	mu      sync.Mutex
	changed bool
}

// A recording is all that a picture shows.
type recording struct {
	// Start is when the run began, in Unix nanoseconds, and End is the last step, in seconds since then.
	Start  int64
	End    float64
	Curves []curve
	// Dated says that the last step had a time of its own, so that Start is by the device's clock.
	Dated bool
}

func (p *plot) format() string { return strings.ToLower(filepath.Ext(p.Path)) }

func (p *plot) checkPath() error {
	switch {
	case p.format() != ".svg" && p.format() != ".png":
		return agents.BadParam("path", "%q must end in .svg or .png", p.Path)
	case strings.Contains(p.Path, "${"):
		return agents.BadParam("path", "a plot is one picture, so its path cannot have a ${…} placeholder")
	}
	return nil
}

func (p *plot) Declare(s *agents.Shape) error {
	if s.Secret("path") {
		return nil
	}
	s.Writes = p.Path
	return p.checkPath()
}

func drawable(in agents.Binding) bool { return in.Type != agents.String && in.Type != agents.Floats }

func (p *plot) Bind(s *agents.Shape) error {
	s.Location() // for the time axis
	switch {
	case !slices.ContainsFunc(s.Inputs, drawable):
		return errors.New("a plot needs an input that is a number or a boolean")
	case len(s.Inputs) > maxCurves:
		return fmt.Errorf("a plot takes at most %d inputs, and this one has %d", maxCurves, len(s.Inputs))
	}
	return nil
}

func (p *plot) Start(env agents.Env) error {
	if err := p.checkPath(); err != nil {
		return err
	}
	p.env, p.stop = env, make(chan struct{})
	if err := p.claimFile(); err != nil {
		return err
	}

	saved := p.Data.Curves
	p.Data.Curves = nil
	for i, in := range env.Shape().Inputs {
		if !drawable(in) {
			continue
		}
		c := curve{Label: in.Label}
		if at := slices.IndexFunc(saved, func(old curve) bool { return old.Label == in.Label }); at >= 0 {
			c = saved[at]
		}
		c.Steps = in.Type == agents.Bool
		p.sources, p.Data.Curves = append(p.sources, i), append(p.Data.Curves, c)
	}
	if p.changed = true; !env.Shape().Virtual {
		p.painter.Go(p.keepPainting)
	}
	return nil
}

// claimFile checks that the picture can be written, and sets aside one that the run will not draw again.
func (p *plot) claimFile() error {
	f, err := p.open()
	if err != nil {
		return err
	}
	info, err := f.Stat()
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	redrawn := outfile.IsVirtual(info)
	if !p.env.Shape().Virtual {
		// The picture may be a little newer than the last checkpoint. A much newer one shows other data.
		redrawn = !redrawn && outfile.ModifiedSince(info, p.Began) && !outfile.ModifiedSince(info, p.Saved+int64(time.Minute))
		p.Began = cmp.Or(p.Began, time.Now().UnixNano())
	}
	if redrawn || info.Size() == 0 || outfile.IsStream(info) {
		return nil
	}
	return outfile.SetAside(p.env, p.Path, info, "this run will not draw that picture again")
}

func (p *plot) Save() error {
	if !p.env.Shape().Virtual {
		p.Saved = time.Now().UnixNano()
	}
	return nil
}

func (p *plot) Step(t agents.Tick) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	d, shape := &p.Data, p.env.Shape()
	dated := false
	for i := range p.Inputs {
		dated = dated || shape.Period == 0 && p.Inputs[i].HasOwnTime()
	}
	if !dated || !d.Dated {
		d.Start, d.Dated = t.UnixNano-int64(t.Elapsed), dated // it moves when the date is corrected
	}
	d.End, p.changed = max(d.End, time.Duration(t.UnixNano-d.Start).Seconds()), true
	for i, source := range p.sources {
		switch in, c := &p.Inputs[source], &d.Curves[i]; {
		case !in.Valid():
			c.add(d.End, math.NaN())
		case in.Fresh() || shape.Period > 0 || !c.endsAt(in.Float()):
			c.add(d.End, in.Float())
		}
	}
	return nil
}

// keepPainting draws beside the steps, which would otherwise miss ticks.
func (p *plot) keepPainting() {
	for {
		select {
		case <-time.After(redraw):
			p.env.Outage(p.paint())
		case <-p.stop:
			return
		}
	}
}

func (p *plot) Close() error {
	close(p.stop)
	p.painter.Wait()
	return p.paint()
}

// paint brings the file up to date.
func (p *plot) paint() error {
	p.mu.Lock()
	changed, data := p.changed, p.Data
	data.Curves = slices.Clone(data.Curves)
	for i := range data.Curves {
		data.Curves[i] = data.Curves[i].clone()
	}
	p.changed = false
	p.mu.Unlock()
	if !changed {
		return nil
	}
	image, err := picture{data, p.Title, p.XLabel, p.YLabel, p.env.Shape().Location()}.render(p.format())
	if err == nil {
		err = p.write(image)
	}
	if err != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.changed = true
	}
	return err
}

// write replaces the file's content in one call, so that a viewer never finds it empty.
func (p *plot) write(image []byte) error {
	f, err := p.open()
	if err != nil {
		return err
	}
	if _, err = f.Write(image); err == nil {
		err = f.Truncate(int64(len(image)))
	}
	info, statErr := f.Stat()
	if err := errors.Join(err, statErr, f.Close()); err != nil {
		return err
	}
	path := p.env.Shape().Files.Path(p.Path)
	if p.env.Shape().Virtual {
		outfile.MarkVirtual(path, info)
	}
	p.env.Wrote(path)
	return nil
}

func (p *plot) open() (*os.File, error) {
	return p.env.Shape().Files.OpenFile(p.Path, os.O_WRONLY|os.O_CREATE)
}
