package postgres

import (
	"bytes"
	"context"
	"io"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/agenttest"
	"github.com/tsdlplatform/tsdl-platform/internal/harness"
	"github.com/tsdlplatform/tsdl-platform/internal/harness/postgrestest"
)

func testReplay(t *testing.T, db *postgrestest.Database) {
	a := start(t, db)
	a.SetLease(0)
	count(a, 1, 10)
	checkpoint := a.Save()
	a.SetLease(agents.Forever)
	count(a, 11, 20)
	a.Drain(harness.Patience)
	a.Resume(checkpoint)
	count(a, 11, 30)
	want(t, a, db, 0, "SELECT count(*), sum(n) FROM t", "30|465")

	// Samples that do not come again are no reason to pass over later ones.
	a.Resume(checkpoint)
	step(a, "n", 35)
	want(t, a, db, 0, "SELECT count(*), sum(n) FROM t", "31|500")
}

// An agent gets a new ID when it is renamed, and when a rollback undoes a stop.
func testNewID(t *testing.T, db *postgrestest.Database) {
	a := start(t, db, agenttest.RealTime())
	a.SetLease(0)
	count(a, 1, 10)
	checkpoint := a.Save()
	a.SetLease(agents.Forever)
	count(a, 11, 20)
	a.Drain(harness.Patience)

	// The positions of the heir's own rows are among those that the database has had.
	heir := start(t, db, agenttest.RealTime(), agenttest.Name("heir"))
	heir.Resume(checkpoint)
	count(heir, 21, 25)
	want(t, heir, db, 0, "SELECT count(*), sum(n) FROM t", "25|325")
}

func testSecondRun(t *testing.T, db *postgrestest.Database) {
	count(start(t, db), 1, 3)
	db.Await("SELECT count(*) FROM t", "3")
	a := start(t, db)
	count(a, 1, 3)
	want(t, a, db, 0, "SELECT count(*) FROM t", "6")

	a = start(t, db, param("append", "false"))
	checkpoint := a.Save()
	count(a, 1, 2)
	a.Drain(harness.Patience)
	a.Resume(checkpoint)
	count(a, 1, 4)
	want(t, a, db, 0, "SELECT n FROM t", "1", "2", "3", "4")
	a = start(t, db, param("append", "false"), agenttest.RealTime())
	count(a, 5, 5)
	want(t, a, db, 0, "SELECT count(*) FROM t", "5")
}

// newSender returns a copy of one agent's sender, whose connections pass through wrap.
func newSender(t *testing.T, db *postgrestest.Database, wrap func(net.Conn) net.Conn) *sender {
	config, err := (&server{URL: db.URL() + "?sslmode=disable"}).config(agents.Files{}, nil)
	harness.Must(t, err)
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil || wrap == nil {
			return conn, err
		}
		return wrap(conn), nil
	}
	s := &sender{config: config, table: table{name: "t", create: true}, id: db.Name, address: "n:int"}
	t.Cleanup(s.hangUp)
	return s
}

func rows(numbers ...int64) (batch []agents.Packet) {
	for _, n := range numbers {
		batch = append(batch, agents.Packet{Address: "n:int", Data: strconv.AppendInt(nil, n, 10), Position: n})
	}
	return batch
}

// An atCommit is a connection that calls a function instead of sending the commit of some rows.
type atCommit struct {
	net.Conn
	instead func(conn net.Conn, commit []byte)
}

func (c atCommit) Write(p []byte) (int, error) {
	if !bytes.Contains(p, []byte("SET position")) {
		return c.Conn.Write(p)
	}
	c.instead(c.Conn, p)
	return 0, io.ErrClosedPipe
}

func testLostCommit(t *testing.T, db *postgrestest.Database) {
	var lost atomic.Bool
	s := newSender(t, db, func(conn net.Conn) net.Conn {
		if lost.Swap(true) {
			return conn
		}
		return atCommit{conn, func(conn net.Conn, commit []byte) {
			_, _ = conn.Write(commit)
			db.Await("SELECT n FROM t", "1", "2")
		}}
	})
	if sent, err := s.Send(t.Context(), rows(1, 2)); sent != 0 || err == nil {
		t.Fatalf("got %d, %v", sent, err)
	}
	_, err := s.Send(t.Context(), rows(1, 2, 3))
	harness.Must(t, err)
	db.Await("SELECT n FROM t", "1", "2", "3")
}

// A copy that is cut off just before its commit neither blocks its successor, nor adds its rows when it is back.
func testOldCopy(t *testing.T, db *postgrestest.Database) {
	cutOff, back := make(chan struct{}), make(chan struct{})
	old := newSender(t, db, func(conn net.Conn) net.Conn {
		return atCommit{conn, func(conn net.Conn, commit []byte) {
			close(cutOff)
			<-back
			_, _ = conn.Write(commit)
		}}
	})
	var sending sync.WaitGroup
	defer sending.Wait()
	defer close(back)
	sending.Go(func() { _, _ = old.Send(t.Context(), rows(1, 2)) })
	<-cutOff
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	_, err := newSender(t, db, nil).Send(ctx, rows(1, 2, 3))
	harness.Must(t, err)
	_, err = newSender(t, db, nil).Send(ctx, rows(1, 2))
	harness.Must(t, err)
	db.Await("SELECT n, position FROM t, tsdl_progress", "1|3", "2|3", "3|3")
}
