package postgres

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/agenttest"
	"github.com/tsdlplatform/tsdl-platform/internal/harness"
	"github.com/tsdlplatform/tsdl-platform/internal/harness/postgrestest"
)

var param, input = agenttest.Param, agenttest.Input

func start(t *testing.T, db *postgrestest.Database, options ...agenttest.Option) *agenttest.Agent {
	return agenttest.Start(t, writeClass, append([]agenttest.Option{param("url", db.URL()), param("table", "t"), input("n", agents.Int)}, options...)...)
}

// step takes labels and values in turn.
func step(a *agenttest.Agent, values ...any) {
	for pair := range slices.Chunk(values, 2) {
		a.Set(pair[0].(string), pair[1])
	}
	a.Step(time.Second)
}

// count writes the numbers of a range, all at one time.
func count(a *agenttest.Agent, from, to int) {
	for n := from; n <= to; n++ {
		a.Set("n", n)
		a.Step(0)
	}
}

func awaitOutage(t *testing.T, a *agenttest.Agent, part string) {
	t.Helper()
	harness.Await(t, "an outage with "+part, func() error {
		if outage := a.Notes().Outage; !strings.Contains(outage, part) {
			return errors.New("it is " + outage)
		}
		return nil
	})
}

// want waits until no row is left to send, and checks a query and the number of rows that were not written.
func want(t *testing.T, a *agenttest.Agent, db *postgrestest.Database, lost int, sql string, rows ...string) {
	t.Helper()
	if !a.Drain(harness.Patience) {
		t.Fatalf("rows still wait: %+v", a.Notes())
	}
	if got, notes := db.Query(sql), a.Notes(); !slices.Equal(got, rows) || notes.Skipped+notes.Dropped != lost {
		t.Errorf("%s gives %q, want %q; notes: %+v", sql, got, rows, notes)
	}
}

func TestWithAServer(t *testing.T) {
	t.Parallel()
	server := postgrestest.Start(t)
	for name, test := range map[string]func(*testing.T, *postgrestest.Database){
		"values": testValues, "names": testNames, "own table": testOwnTable, "new label": testNewLabel, "mismatch": testMismatch,
		"refused rows": testRefusedRows, "few rights": testFewRights, "login": testLogin, "replay": testReplay,
		"lost commit": testLostCommit, "old copy": testOldCopy, "second run": testSecondRun, "new ID": testNewID,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, server.Database(t))
		})
	}
}

func testValues(t *testing.T, db *postgrestest.Database) {
	a := start(t, db, input("f", agents.Float), input("ok", agents.Bool), input("s", agents.String), input("xs", agents.Floats))
	step(a, "n", math.MinInt64, "f", 0.1, "ok", true, "s", "a\tb\r\n\\.\n\\N", "xs", []float64{1e300, math.NaN()})
	step(a, "f", math.Inf(1), "s", "a\x00b\xffé\x00\x00", "xs", []float64{})
	step(a)
	a.Set("n", 1)
	a.SetStale("n")
	a.SetTime(time.Date(2024, 5, 1, 10, 0, 0, 123456789, time.UTC))
	step(a, "s", "")
	want(t, a, db, 0, "SELECT * FROM t",
		"1970-01-01 00:00:01+00|-9223372036854775808|0.1|t|a\tb\r\n\\.\n\\N|{1e+300,NaN}",
		"1970-01-01 00:00:02+00|NULL|Infinity|NULL|a\uFFFDb\uFFFDé|{}",
		"2024-05-01 10:00:00.123456+00|NULL|NULL|NULL||NULL")
}

func testNames(t *testing.T, db *postgrestest.Database) {
	db.Query(`CREATE SCHEMA "a'b"`)
	const label = `x" int); DROP TABLE y; --:$1`
	a := start(t, db, param("table", `a'b.T "1".x`), param("time-column", "none"), input(label, agents.String), input("N", agents.Int))
	step(a, "n", 1, label, `\.`, "N", 2)
	want(t, a, db, 0, `SELECT n, "x"" int); DROP TABLE y; --:$1", "N" FROM "a'b"."T ""1"".x"`, `1|\.|2`)
}

func testOwnTable(t *testing.T, db *postgrestest.Database) {
	db.Query(`CREATE TYPE mode AS ENUM ('run'); CREATE TABLE Readings (id serial, ts timestamp NOT NULL, Temp numeric(4,1), n smallint, m mode)`)
	a := start(t, db, param("table", "Readings"), param("time-column", "ts"), param("create", "false"), input("Temp", agents.Float), input("m", agents.String))
	step(a, "n", 5, "Temp", 21.54, "m", "run")
	want(t, a, db, 0, "SELECT * FROM readings", "1|1970-01-01 00:00:01|21.5|5|run")
}

func testNewLabel(t *testing.T, db *postgrestest.Database) {
	a := start(t, db, param("create", "false"))
	step(a, "n", 1)
	awaitOutage(t, a, `there is no table "t", and create is false; run: CREATE TABLE "t" ("time" timestamp with time zone, "n" bigint)`)
	a.Update(input("s", agents.String), param("create", "true"))
	step(a, "n", 2, "s", "x")
	a.Drain(harness.Patience)
	a.Update(input("ok", agents.Bool))
	step(a, "n", 3, "ok", true)
	want(t, a, db, 0, "SELECT n, s, ok FROM t", "1|NULL|NULL", "2|x|NULL", "3|NULL|t")
	db.Query("DROP TABLE t, tsdl_progress")
	step(a, "n", 4)
	want(t, a, db, 0, "SELECT n FROM t", "4")
}

// A table that would refuse every row is an outage.
func testMismatch(t *testing.T, db *postgrestest.Database) {
	db.Query("CREATE TABLE t (n bigint, f integer, site text NOT NULL)")
	a := start(t, db, input("f", agents.Float))
	step(a, "n", 1, "f", 1.5)
	awaitOutage(t, a, `the column "f" of t is of type integer, which does not take float values; change its type to double precision`)
	db.Query("ALTER TABLE t ALTER f TYPE real")
	awaitOutage(t, a, `the column "site" of t needs a value`)
	db.Query("ALTER TABLE t ALTER site SET DEFAULT 'x'")
	want(t, a, db, 0, "SELECT n, f FROM t", "1|1.5")
	db.Query("ALTER TABLE t ALTER f TYPE integer")
	step(a, "n", 2, "f", 2.5)
	awaitOutage(t, a, "of type integer")
	db.Query("DROP TABLE t; CREATE TABLE t (time timestamptz, n bigint, f real) PARTITION BY RANGE (n)")
	awaitOutage(t, a, "no partition")
	db.Query("CREATE TABLE rest PARTITION OF t DEFAULT")
	want(t, a, db, 0, "SELECT n, f FROM t", "2|2.5")
}

func testRefusedRows(t *testing.T, db *postgrestest.Database) {
	db.Query("CREATE TABLE t (n smallint CHECK (n <> 40) UNIQUE DEFERRABLE INITIALLY DEFERRED)")
	a := start(t, db)
	count(a, 1, 99)
	count(a, 1<<20, 1<<20)
	count(a, 99, 100)
	want(t, a, db, 3, "SELECT count(*), sum(n) FROM t", "99|5010")
}

func testFewRights(t *testing.T, db *postgrestest.Database) {
	db.Query("CREATE ROLE writer LOGIN PASSWORD 'p@ss/ é'; CREATE TABLE t (time timestamptz, n bigint); GRANT INSERT ON t TO writer; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
	a := start(t, db, param("user", "writer"), param("password", "p@ss/ é"))
	step(a, "n", 1)
	awaitOutage(t, a, "have its owner run: ")
	_, statement, _ := strings.Cut(a.Notes().Outage, "have its owner run: ")
	db.Query(statement + "; GRANT SELECT, INSERT, UPDATE ON tsdl_progress TO writer")
	want(t, a, db, 0, "SELECT n FROM t", "1")
}

func testLogin(t *testing.T, db *postgrestest.Database) {
	a := start(t, db, param("password", "wrong"))
	step(a, "n", 1)
	awaitOutage(t, a, "password authentication failed")
	a.Update(param("password", ""), param("url", db.URL()+"?sslmode=require"))
	awaitOutage(t, a, "refused TLS")
	a.Update(param("url", db.URL()+"_later"))
	awaitOutage(t, a, "does not exist")
	a.Update(param("url", db.URL()))
	want(t, a, db, 0, "SELECT n FROM t", "1")
}

func TestChecks(t *testing.T) {
	t.Parallel()
	for want, option := range map[string]agenttest.Option{
		"it is not like":            param("url", "host=x password=hunter2"),
		"with special characters":   param("url", "postgres://me:1/hunter2@host/d"),
		"it names no user":          param("url", "postgres://host/d"),
		"its only options are":      param("url", "postgres://me@host/d?passfile=hunter2"),
		"sslmode must be":           param("url", "postgres://me@host/d?sslmode=hunter2"),
		"sslmode cannot be disable": param("server-name", "x"),
		"cannot be empty":           param("table", "s."),
		"no placeholder":            param("table", "t_${n}"),
		"at most 63 bytes":          input(strings.Repeat("é", 32), agents.Int),
		"keeps this name":           input("xmax", agents.Float),
		"row's time has this name":  input("time", agents.Float),
	} {
		_, err := agenttest.Check(writeClass, param("url", "postgres://me@host/d?sslmode=disable"), param("table", "t"), input("n", agents.Int), option)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
