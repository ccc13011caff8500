package postgres

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// progressTable has a row for each agent, with the position of its latest row. That changes in one
// transaction with the rows, so any copy of the agent can tell which of its rows are there.
const (
	progressTable   = "tsdl_progress"
	progressColumns = "(id text PRIMARY KEY, agent text NOT NULL, position bigint NOT NULL, updated timestamptz NOT NULL)"
)

// setUpLock is the key of the advisory lock under which agents change tables, one at a time.
const setUpLock = 0x7473646c

// A sender is the [agents.Sender] of postgres.write.
type sender struct {
	config *pgconn.Config
	table  table
	// id is that of the rows whose address has none, and names the connection. All IDs are safe in SQL.
	// Agent is the name for people.
	id, agent string
	// address is that of the agent's new rows.
	address string
	// onNewRun, unless nil, is called in the transaction in which the database first learns of the agent.
	onNewRun func(ctx context.Context, conn *pgconn.PgConn, table string) error

	conn *pgconn.PgConn
	// copies holds the COPY statement for each address that the table has been made ready for.
	copies map[string]string
	rows   []byte
}

// Send writes the first rows that have the same columns.
func (s *sender) Send(ctx context.Context, batch []agents.Packet) (int, error) {
	if i := slices.IndexFunc(batch, func(p agents.Packet) bool { return p.Address != batch[0].Address }); i >= 0 {
		batch = batch[:i]
	}
	err := s.send(ctx, batch)
	if err == nil {
		return len(batch), nil
	}
	if _, refused := errors.AsType[agents.RefusedError](err); !refused {
		s.hangUp()
	}
	return 0, err
}

func (s *sender) send(ctx context.Context, batch []agents.Packet) error {
	if s.conn == nil {
		if err := s.connect(ctx); err != nil {
			return err
		}
	}
	if len(batch) == 0 {
		return s.exec(ctx, "SELECT")
	}
	if address := batch[0].Address; s.copies[address] == "" {
		if err := s.setUp(ctx, address); err != nil {
			return err
		}
	}
	err := s.write(ctx, batch)
	if !faultOfRow(err) {
		return err
	}
	if err := s.exec(ctx, "ROLLBACK"); err != nil {
		return err
	}
	if len(batch) == 1 { // the table may have been changed, so that it refuses every row
		if err := s.setUp(ctx, s.address); err != nil {
			return err
		}
	}
	return agents.Refused(err)
}

func (s *sender) connect(ctx context.Context) (err error) {
	s.config.RuntimeParams["application_name"] = "tsdl " + s.id
	if s.conn, err = pgconn.ConnectConfig(ctx, s.config); err != nil {
		return lastAttempt(err)
	}
	// A copy of the agent that was cut off within a transaction would keep its lock for hours. If this is
	// not allowed, the wait for that lock shows as an outage.
	_ = s.exec(ctx, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE application_name = current_setting('application_name') AND pid <> pg_backend_pid() AND xact_start IS NOT NULL`)
	s.copies = map[string]string{}
	return s.setUp(ctx, s.address)
}

// lastAttempt keeps one line of an error that has one for each address and mode, and prefers the server's own words.
func lastAttempt(err error) error {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal
	}
	text := err.Error()
	return errors.New(strings.TrimSpace(text[strings.LastIndexByte(text, '\n')+1:]))
}

// setUp makes both tables ready for the rows of an address. Those from before an update are not held to
// the types of the columns, or they could block all others for good.
func (s *sender) setUp(ctx context.Context, address string) error {
	if err := s.exec(ctx, fmt.Sprintf("BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(%d)", setUpLock)); err != nil {
		return err
	}
	table, columns, err := s.table.fit(ctx, s.conn, columnsIn(address), address == s.address)
	if err != nil {
		return err
	}
	added, err := s.addProgress(ctx, s.idIn(address))
	if added && s.onNewRun != nil {
		err = s.onNewRun(ctx, s.conn, table)
	}
	if err == nil {
		err = s.exec(ctx, "COMMIT")
	}
	if err == nil {
		s.copies[address], s.onNewRun = fmt.Sprintf("COPY %s (%s) FROM STDIN", table, strings.Join(columns, ", ")), nil
	}
	return err
}

func (s *sender) idIn(address string) string {
	_, id, _ := strings.Cut(address, idMark)
	return cmp.Or(id, s.id)
}

// addProgress gives an ID its row in the table of progress, and reports whether it had none.
func (s *sender) addProgress(ctx context.Context, id string) (bool, error) {
	progress := s.table.qualify(progressTable)
	rows, err := query(ctx, s.conn, "SELECT WHERE to_regclass($1) IS NOT NULL", progress)
	if err == nil && len(rows) == 0 {
		err = mend(ctx, s.conn, "there is no table "+progress, "CREATE TABLE "+progress+" "+progressColumns)
	}
	if err != nil {
		return false, err
	}
	rows, err = query(ctx, s.conn, "INSERT INTO "+progress+" VALUES ($1, $2, 0, now()) ON CONFLICT DO NOTHING RETURNING id", id, s.agent)
	return err == nil && len(rows) > 0, err
}

// write adds, in one transaction, the rows that come after the position of their ID.
func (s *sender) write(ctx context.Context, batch []agents.Packet) error {
	id := s.idIn(batch[0].Address)
	position, err := s.begin(ctx, id)
	if err != nil {
		return err
	}
	s.rows = s.rows[:0]
	for i := range batch {
		if p := &batch[i]; p.Position > position {
			s.rows, position = append(append(s.rows, p.Data...), '\n'), p.Position
		}
	}
	if _, err := s.conn.CopyFrom(ctx, bytes.NewReader(s.rows), s.copies[batch[0].Address]); err != nil {
		return err
	}
	return s.exec(ctx, fmt.Sprintf("UPDATE %s SET position = %d, updated = now() WHERE id = '%s'; COMMIT", s.table.qualify(progressTable), position, id))
}

// begin starts a transaction whose commit will be on disk, and locks and returns the position of an ID.
func (s *sender) begin(ctx context.Context, id string) (int64, error) {
	results, err := s.conn.Exec(ctx, fmt.Sprintf(`BEGIN ISOLATION LEVEL READ COMMITTED;
		SELECT set_config('synchronous_commit', 'local', true) WHERE current_setting('synchronous_commit') = 'off';
		SELECT position FROM %s WHERE id = '%s' FOR UPDATE`, s.table.qualify(progressTable), id)).ReadAll()
	if err != nil {
		return 0, err
	}
	if len(results) != 3 || len(results[2].Rows) != 1 {
		return 0, fmt.Errorf("the agent's row in %s has been deleted", progressTable)
	}
	return strconv.ParseInt(string(results[2].Rows[0][0]), 10, 64)
}

// faultOfRow reports whether an error is about a row's values: one that its column cannot hold, or that
// a constraint, an index or a trigger refuses.
func faultOfRow(err error) bool {
	e, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || e.Code == "23514" && e.ConstraintName == "" { // a partition is missing, which all later rows may need too
		return false
	}
	return strings.HasPrefix(e.Code, "22") || strings.HasPrefix(e.Code, "23") || e.Code == "54000" || e.Code == "P0001"
}

func (s *sender) exec(ctx context.Context, sql string) error { return s.conn.Exec(ctx, sql).Close() }

// hangUp says goodbye if that takes no time.
func (s *sender) hangUp() {
	if s.conn != nil {
		ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
		defer cancel()
		s.conn.Close(ctx)
		s.conn = nil
	}
}

func (s *sender) Close() error {
	s.hangUp()
	return nil
}
