// Package postgres holds the class that writes to PostgreSQL.
package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/payload"
	"github.com/tsdlplatform/tsdl-platform/internal/outbox"
)

// Classes returns postgres.write.
func Classes() []agents.Class { return []agents.Class{writeClass} }

var writeClass = agents.Define[write]("postgres.write", `Adds a row to a PostgreSQL table for each step.`+"\n\n```xml"+`
<agent name="store" class="postgres.write">
  <input name="fridge" attribute="id" as="id"/>
  <input name="fridge" attribute="temp" as="temp"/>
  <parameter name="url">postgres://plant@localhost/history</parameter>
  <parameter name="password" env="DB_PASSWORD"/>
  <parameter name="table">fridges</parameter>
</agent>
`+"```"+`

The table has a column for the time and a column for each input, and the agent creates whatever is missing.
While the database cannot be reached, rows wait. Each row is stored exactly once, even after a crash or a failover.
See [Databases](databases.md#postgresql).`, agents.Sink|agents.Exclusive|agents.Keyless)

type write struct {
	server
	Table      string        `param:"table" required:"true" doc:"The table, as name or schema.name."`
	TimeColumn string        `param:"time-column" default:"time" doc:"The column of the row's time, or none."`
	Create     bool          `param:"create" default:"true" doc:"Create the table if it is missing, and add a column for a new label."`
	Append     bool          `param:"append" default:"true" doc:"With false, a run in virtual time first deletes all the table's rows. A run in real time always adds to them."`
	Timeout    time.Duration `param:"timeout" default:"30s" min:"1ms" doc:"How long a batch of rows may take."`

	Inputs []agents.Input `input:"*" doc:"The values to write."`

	// Life goes wherever the agent's state does, and so tells it from another agent that takes over its name.
	Life string `state:"life"`

	row     payload.Row
	queue   agents.Queue
	address string
	line    []byte
}

const (
	noTime = "none"
	// probeInterval is how often an idle agent looks whether its database is there.
	probeInterval = 30 * time.Second
	linger        = 100 * time.Millisecond
)

func (w *write) Declare(s *agents.Shape) error {
	payload.DeclareSender(s)
	_, err := w.config(s.Files, s.Secrets)
	if !s.Secret("table") {
		_, badTable := w.table()
		err = errors.Join(err, badTable)
	}
	return err
}

func (w *write) table() (table, error) {
	t, err := parseTable(w.Table)
	if err == nil && strings.Contains(w.Table, "${") {
		err = errors.New("it can have no placeholder; tell devices apart with a column")
	}
	if err != nil {
		return t, agents.BadParam("table", "%v", err)
	}
	t.create = w.Create
	return t, nil
}

func (w *write) Bind(s *agents.Shape) error {
	if len(s.Inputs) == 0 {
		return errors.New("postgres.write needs at least one input")
	}
	columns, err := columnsOf(w.TimeColumn, s.Inputs)
	w.address = describe(columns)
	return err
}

func (w *write) Start(env agents.Env) error {
	shape := env.Shape()
	config, badServer := w.config(shape.Files, nil)
	table, badTable := w.table()
	err := errors.Join(badServer, badTable, w.Bind(shape))
	if err != nil {
		return err
	}
	w.row = payload.NewRow(shape, w.Inputs)
	s := &sender{config: config, table: table, id: agents.ID(env), agent: env.Model() + "/" + env.Name()}
	if shape.Virtual {
		s.onNewRun = w.newVirtualRun(env.Log())
	} else {
		// Positions are sure to rise only within a run, so new rows get an ID that ends with it.
		s.id = w.life(env)
		w.address += idMark + agents.ID(env) + "-" + s.id
	}
	s.address = w.address
	w.queue, err = agents.OpenQueue(env, s, agents.QueueOptions{Timeout: w.Timeout, Probe: probeInterval, Linger: linger, AfterCheckpoint: true})
	return err
}

// life returns Life, which is the same after a crash that comes before the first checkpoint. Without a data folder,
// no agent outlives a crash.
func (w *write) life(env agents.Env) string {
	switch identity := outbox.IdentityOf(env); {
	case w.Life != "":
	case identity != nil:
		w.Life = identity.ID()
	default:
		w.Life = rand.Text()
	}
	return w.Life
}

// newVirtualRun deals with the rows of a table to which a simulation is about to write, most likely not for
// the first time. They may as well be data that nobody can make again, so they stay unless the model says otherwise.
func (w *write) newVirtualRun(log *slog.Logger) func(context.Context, *pgconn.PgConn, string) error {
	return func(ctx context.Context, conn *pgconn.PgConn, table string) error {
		if !w.Append {
			_, err := query(ctx, conn, "DELETE FROM "+table)
			return err
		}
		size, err := query(ctx, conn, "SELECT WHERE pg_relation_size($1) > 0", table) // needs no right to read the rows
		if len(size) > 0 {
			log.Warn("the table already has rows, and this run adds to them; to replace them, set append to false")
		}
		return err
	}
}

func (w *write) Step(t agents.Tick) error {
	line, empty := w.line[:0], true
	if w.TimeColumn != noTime {
		line = append(appendTime(line, t.Time()), '\t')
	}
	for i := range w.Inputs {
		if w.row.Has(i) {
			line, empty = appendValue(line, w.Inputs[i].Value()), false
		} else {
			line = append(line, null...)
		}
		line = append(line, '\t')
	}
	if w.line = line; !empty {
		w.queue.Put(t, w.address, line[:len(line)-1])
	}
	return nil
}
