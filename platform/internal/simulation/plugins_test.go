package simulation

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	agenthost "github.com/tsdlplatform/tsdl-platform/internal/host"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/builds"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/content"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
)

// A plugin's program is a line of text here. It is stored, copied, checked and chosen as a real one is,
// and then gets a pool of lanes in place of a process.

var platforms = []string{"linux/amd64", "linux/arm64"}

// The flaws of a build.
const (
	sound        = "sound"
	doesNotRun   = "does-not-run"
	doesNotStart = "does-not-start"
	keyFails     = "fails-for-a-key"
	taskFails    = "fails-for-tasks"
	dropsField   = "drops-a-field"
)

// acceptPlugins gives the hosts the platforms in turn. A fourth host takes no plugins.
func (p *process) acceptPlugins(settings *node.Cluster) {
	i := slices.Index(p.host.cluster.hosts, p.host)
	settings.AcceptPlugins, settings.Platform = i != 3, platforms[i%len(platforms)]
	settings.Launch = func(program []byte) (builds.Program, error) {
		var number int
		var platform, flaw string
		if _, err := fmt.Sscan(string(program), &number, &platform, &flaw); err != nil || platform != settings.Platform || i == 3 {
			p.host.cluster.failf("plugins", "node %s has launched %q", p.host.name, program)
		}
		if flaw == doesNotRun {
			return nil, errors.New("its process has ended")
		}
		class := agents.Define[sentTally]("sent", "Is a tally that shows its build's number.")
		class.New = func() agents.Agent { return &sentTally{number: number, flaw: flaw} }
		if flaw == dropsField {
			class = agents.Define[forgetfulTally]("sent", "Has no sum, and fails to start as one agent.")
		}
		job := agents.Define[sentJob]("sent.job", "Passes on its input, and has no state.")
		job.New = func() agents.Agent { return &sentJob{flaw: flaw} }
		classes, err := agenthost.NewCatalogue(class, job)
		if err != nil {
			return nil, err
		}
		return pooled{classes, lane.NewPool(classes, p.host.cluster.logger(p))}, nil
	}
}

type pooled struct {
	*agenthost.Catalogue
	pool *lane.Pool
}

func (p pooled) Host(context.Context) (lane.Host, error) { return p.pool, nil }
func (pooled) Close() error                              { return nil }

type sentTally struct {
	N agents.In[float64] `input:"n"`

	OutSamples agents.Out[float64] `output:"samples"`
	OutSum     agents.Out[float64] `output:"sum"`
	OutLast    agents.Out[float64] `output:"last"`
	OutNumber  agents.Out[float64] `output:"number"`

	Samples float64 `state:"samples"`
	Sum     float64 `state:"sum"`

	number int
	flaw   string
}

// Start fails for only one agent of a flawed build, so that the others have to go back too. The stubborn one fails in every build.
func (t *sentTally) Start(env agents.Env) error {
	if t.flaw == doesNotStart && env.Name() == "second" || t.flaw == keyFails && env.Name() == "each" || env.Name() == "stubborn" {
		return errors.New("it cannot start")
	}
	return nil
}

func (t *sentTally) Step(agents.Tick) error {
	if t.N.Fresh() {
		t.Samples++
		t.Sum += t.N.Get()
		t.OutSamples.Set(t.Samples)
		t.OutSum.Set(t.Sum)
		t.OutLast.Set(t.N.Get())
		t.OutNumber.Set(float64(t.number))
	}
	return nil
}

// A forgetfulTally is a sentTally without the sum in its state.
type forgetfulTally struct {
	N agents.In[float64] `input:"n"`

	OutSamples agents.Out[float64] `output:"samples"`
	OutSum     agents.Out[float64] `output:"sum"`
	OutLast    agents.Out[float64] `output:"last"`
	OutNumber  agents.Out[float64] `output:"number"`

	Samples float64 `state:"samples"`
}

func (*forgetfulTally) Start(env agents.Env) error {
	if env.Name() == "second" {
		return errors.New("it cannot start")
	}
	return nil
}

func (t *forgetfulTally) Step(agents.Tick) error {
	if t.N.Fresh() {
		t.Samples++
		t.OutLast.Set(t.N.Get())
	}
	return nil
}

type sentJob struct {
	N   agents.In[float64]  `input:"n"`
	Out agents.Out[float64] `output:"value"`

	flaw string
}

func (j *sentJob) Start(agents.Env) error {
	if j.flaw == taskFails {
		return errors.New("it cannot start")
	}
	return nil
}

func (j *sentJob) Step(agents.Tick) error {
	j.Out.Set(j.N.Get())
	return nil
}

// applyBuild sends a build for each platform, and applies the model with it and with a table that has its number.
func (p *process) applyBuild(ctx context.Context, number int, flaw string, more ...string) (*managers.Change, error) {
	offer := node.PluginOffer{Path: "sent", Name: "sent", Build: buildHash(number), Programs: map[string]string{}}
	for _, platform := range platforms {
		program := fmt.Sprintln(number, platform, flaw)
		offer.Programs[platform] = content.Sum([]byte(program))
		if err := p.PutProgram(ctx, offer.Programs[platform], strings.NewReader(program)); err != nil {
			return nil, err
		}
	}
	s := pluginsModel(more...)
	s.Plugins, s.Tables = []node.PluginOffer{offer}, curveOf(number)
	return p.Apply(ctx, s)
}

// pluginsModel is only the model's text.
func pluginsModel(more ...string) *node.Submission {
	return submission("plugins", `<plugin path="sent"/>`, counter,
		`<agent name="first" class="sent"><input name="count" as="n"/></agent>`,
		`<agent name="second" class="sent"><input name="first" attribute="last" as="n"/></agent>`,
		tallyOf("third", "second", "last", 0),
		`<agent name="deal" class="expr"><input name="count" as="n"/><parameter name="id">n % 2</parameter><parameter name="value">n</parameter></agent>`,
		`<agent name="each" class="sent" key="id"><input name="deal" attribute="id" as="id"/><input name="deal" attribute="value" as="n"/></agent>`,
		tallyOf("keyed", "each", "last", 0),
		`<agent name="work" class="sent.job" mode="task"><input name="count" as="n"/></agent>`,
		tallyOf("done", "work", "value", 0),
		`<agent name="curve" class="lookup" period="500"><parameter name="path">curve.csv</parameter></agent>`, strings.Join(more, ""))
}

func curveOf(number int) map[string][]byte {
	return map[string][]byte{"curve.csv": fmt.Appendf(nil, "x,y\n0,%d\n1,%[1]d\n", number)}
}

func buildHash(number int) string { return content.Sum(fmt.Append(nil, number)) }

// deployPlugins checks that new builds take over with their agents' state, and that flawed ones never stay.
func deployPlugins(c *cluster) workload {
	if _, err := c.first().applyBuild(c.first().ctx, 0, sound); err != nil {
		c.failf("deploy", "%v", err)
	}
	time.Sleep(time.Second) // a build is tried only on the keys that there are
	flaws, acknowledged := []string{sound}, 0
	update := func(ctx context.Context, p *process, random *rand.Rand) {
		number, flaw := len(flaws), pick(random, []string{sound, sound, sound, doesNotRun, doesNotStart, keyFails, taskFails})
		flaws = append(flaws, flaw)
		_, err := p.command(fmt.Sprint("apply build ", number, ", ", flaw), func() (*managers.Change, error) { return p.applyBuild(ctx, number, flaw) })
		if err == nil && flaw != sound {
			c.failf("plugins", "build %d was accepted, though it %s", number, flaw)
		} else if err == nil {
			acknowledged = number
		}
	}
	return workload{
		clients: []client{update, mover("plugins", "first", "second", "third", "curve", "each", "work")},
		check: func() {
			c.await("plugins", func() error { return c.checkBuild(flaws, acknowledged, len(flaws)) })
			c.checkSums("plugins", "plugins", "first", "second", "third", "keyed", "done")
			c.checkNothingDropped("dropped", "plugins")
		},
	}
}

// checkBuild checks that the agents, the table and the status are all of one sound build, which is no older than the last acknowledged.
func (c *cluster) checkBuild(flaws []string, acknowledged, latest int) error {
	curve, err := c.values("plugins", "curve")
	number := int(curve["value"])
	if err != nil || number < acknowledged || number > latest || flaws[number] != sound {
		return fmt.Errorf("the table is that of build %d, which is %s, and %d was acknowledged: %w", number, flaws[number], acknowledged, err)
	}
	status, err := c.first().StatusOf(c.first().ctx, "plugins", "")
	if err != nil {
		return err
	}
	for _, a := range status.Models[0].Agents {
		if got, err := c.values("plugins", a.Name); a.Class == "sent" && (err != nil || int(got["number"]) != number || a.Build != buildHash(number)) {
			return fmt.Errorf("%s runs build %v and shows %s, and the table is that of build %d", a.Name, got["number"], a.Build, number)
		}
	}
	return nil
}
