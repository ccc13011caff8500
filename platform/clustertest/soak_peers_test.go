package clustertest

import (
	"bufio"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/harness"
	"github.com/tsdlplatform/tsdl-platform/internal/harness/influxtest"
	"github.com/tsdlplatform/tsdl-platform/internal/harness/platformtest"
	"github.com/tsdlplatform/tsdl-platform/internal/harness/postgrestest"
)

// stride divides each value that a device or the polled server has, so that a garbled one shows.
const stride = 1001

var (
	// posted are the site's agents whose values go to the web server, each at the path of its name.
	posted         = []string{"tick", "csv", "jsonl", "poll", "speed", "angle"}
	siteConnectors = []string{"rows", "points", "lines", "post-tick", "csv", "jsonl", "poll", "pump", "speed", "damper", "angle"}
)

// peers are the servers and files of a [soak].
type peers struct {
	c                               *cluster
	postgres                        *postgrestest.Database
	influx                          *influxtest.Database
	influxURL, webURL               string
	modbus, opcua, opcuaFingerprint string

	mu       sync.Mutex
	polls    int
	arrivals map[string][]int
}

func (c *cluster) startPeers() *peers {
	t := c.t
	t.Helper()
	p := &peers{c: c, arrivals: map[string][]int{}, postgres: postgrestest.Start(t).Database(t)}
	influx, web := influxtest.Start(t), httptest.NewServer(p)
	t.Cleanup(web.Close)
	p.influx, p.influxURL, p.webURL = influx.Database(t, "site").Create(), influx.URL(), web.URL
	p.startModbus()
	p.startOPCUA()
	for _, address := range []string{p.postgres.Address, influx.Address, web.Listener.Addr().String(), p.modbus, p.opcua} {
		c.share(address)
	}
	var csv, jsonl strings.Builder
	for n := range int((*chaosTime + time.Hour) / (200 * time.Millisecond)) {
		fmt.Fprintln(&csv, n+1)
		fmt.Fprintf(&jsonl, "{\"value\":%d}\n", n+1)
	}
	for _, n := range c.nodes {
		c.sh.Write(n.files()+"/in.csv", "value\n"+csv.String())
		c.sh.Write(n.files()+"/in.jsonl", jsonl.String())
	}
	c.sh.Write("in.csv", "value\n"+csv.String())
	c.sh.Write("in.jsonl", jsonl.String())
	return p
}

func (p *peers) script(path string) string {
	return filepath.Join(platformtest.Root(p.c.t), "agents/builtin/internal", path)
}

func (p *peers) startModbus() {
	t := p.c.t
	p.modbus = harness.FreeAddress(t)
	_, port, _ := net.SplitHostPort(p.modbus)
	harness.Launch(t, harness.Python(t, "pymodbus", p.script("modbus/testdata/device.py"), "tcp", port)).Await("ready")
}

func (p *peers) startOPCUA() {
	c, dir := p.c, p.c.t.TempDir()
	p.opcua = harness.FreeAddress(c.t)
	_, port, _ := net.SplitHostPort(p.opcua)
	cmd := harness.Python(c.t, "asyncua", p.script("opcua/testdata/server.py"), port, dir)
	commands, err := cmd.StdinPipe()
	c.must(err)
	results, err := cmd.StdoutPipe()
	c.must(err)
	harness.Launch(c.t, cmd)
	fmt.Fprintln(commands, `add("Angle")`)
	_, err = bufio.NewReader(results).ReadString('\n')
	c.must(err)
	certificate, err := os.ReadFile(filepath.Join(dir, "server.der"))
	c.must(err)
	p.opcuaFingerprint = fmt.Sprintf("%x", sha256.Sum256(certificate))
}

// ServeHTTP answers each poll with a greater value, and notes what is posted.
func (p *peers) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil { // the node was killed
		w.WriteHeader(http.StatusRequestTimeout)
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if r.Method == http.MethodGet {
		p.polls++
		fmt.Fprintf(w, `{"value":%d}`, p.polls*stride)
		return
	}
	var message struct{ N *float64 }
	if err := json.Unmarshal(body, &message); err != nil {
		p.c.t.Errorf("%s has got %q", r.URL.Path, body)
	} else if name := r.URL.Path[1:]; message.N != nil { // a stale value is left out
		p.arrivals[name] = append(p.arrivals[name], int(*message.N))
	}
}

func (p *peers) arrived(name string) []int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.arrivals[name])
}

// connector is an agent with further XML attributes, and with the input n unless source is empty.
func connector(name, class, attributes, source string, parameters map[string]string) string {
	text := fmt.Sprintf(`<agent name=%q class=%q %s>`, name, class, attributes)
	if source != "" {
		text += fmt.Sprintf(`<input name=%q attribute="value" as="n"/>`, source)
	}
	for _, key := range slices.Sorted(maps.Keys(parameters)) {
		text += fmt.Sprintf(`<parameter name=%q>%s</parameter>`, key, parameters[key])
	}
	return text + "</agent>"
}

// agents send the values of the agent "tick" to the peers, and post all that they read.
func (p *peers) agents() []string {
	type with = map[string]string
	const slowly, register, variable = `period="200ms"`, " = holding 100 uint32", " = ns=2;s=Angle"
	agents := []string{
		connector("rows", "postgres.write", "", "tick", with{"url": p.postgres.URL(), "table": "ticks"}),
		connector("points", "influx.write", "", "tick", with{"url": p.influxURL, "database": p.influx.Name, "measurement": "ticks"}),
		connector("lines", "jsonl.write", "", "tick", with{"path": "out.jsonl"}),
		connector("csv", "csv.read", slowly, "", with{"path": "in.csv"}),
		connector("jsonl", "jsonl.read", slowly, "", with{"path": "in.jsonl"}),
		connector("poll", "http.poll", "", "", with{"url": p.webURL, "every": "200ms", "fields": "value"}),
		connector("demand", "expr", `container="a"`, "tick", with{"value": fmt.Sprint("n * ", stride)}),
		connector("pump", "modbus.write", "", "demand", with{"address": p.modbus, "registers": "n" + register, "safe": "0"}),
		connector("speed", "modbus.read", slowly, "", with{"address": p.modbus, "registers": "value" + register}),
		connector("damper", "opcua.write", "", "demand", with{"endpoint": p.opcua, "fingerprint": p.opcuaFingerprint, "nodes": "n" + variable, "safe": "0"}),
		connector("angle", "opcua.read", "", "", with{"endpoint": p.opcua, "fingerprint": p.opcuaFingerprint, "nodes": "value" + variable}),
	}
	for _, name := range posted {
		agents = append(agents, connector("post-"+name, "http.post", "", name, with{"url": p.webURL + "/" + name}))
	}
	return agents
}

// awaitArrivals waits until each source has given a greater value than any before.
func (p *peers) awaitArrivals() {
	p.c.t.Helper()
	for _, name := range posted {
		greatest := func() int { return slices.Max(append(p.arrived(name), 0)) }
		before := greatest()
		harness.Eventually(p.c.t, "a new value of site/"+name, func() bool { return greatest() > before })
	}
}

// check wants the ticks up to last at each peer, and judges all that the sources have read.
func (p *peers) check(last int) {
	c := p.c
	c.t.Helper()
	p.awaitArrivals()
	c.await("the rows in PostgreSQL", func() error {
		return judgeOnce(p.postgres.Query("SELECT n FROM ticks"), last)
	})
	c.await("the points in InfluxDB", func() error { return judgeOnce(p.influx.Query("SELECT n FROM ticks"), last) })
	c.await("the lines in the files", func() error { return judgeComplete(p.written(), last) })
	c.await("the posts", func() error { return judgeOrder(p.arrived("tick"), last) })
	for _, name := range []string{"csv", "jsonl"} {
		values := p.arrived(name)
		if err := judgeOrder(values, slices.Max(values)); err != nil {
			c.t.Errorf("of the rows of site/%s, %v", name, err)
		}
	}
	const lastDemand = 1_000_000 * stride // beyond the counter's reach
	c.nodes[0].do("set", "site/demand", fmt.Sprintf("value=%d.0", lastDemand))
	for _, name := range []string{"speed", "angle"} {
		harness.Eventually(c.t, "site/"+name+" to read the last demand", func() bool {
			values := p.arrived(name)
			return values[len(values)-1] == lastDemand
		})
	}
	for _, name := range []string{"poll", "speed", "angle"} {
		for _, value := range p.arrived(name) {
			if value%stride != 0 {
				c.t.Fatalf("site/%s has read %d, which its server never had", name, value)
			}
		}
	}
	for _, name := range posted {
		c.t.Logf("the web server has got %d values of site/%s", len(p.arrived(name)), name)
	}
}

// written returns the numbers in the whole lines of all nodes' files, in order of value.
func (p *peers) written() (values []int) {
	for _, n := range p.c.nodes {
		for line := range strings.Lines(p.c.sh.Read(n.files() + "/out.jsonl")) {
			if strings.HasSuffix(line, "\n") {
				var row struct{ N float64 }
				p.c.must(json.Unmarshal([]byte(line), &row))
				values = append(values, int(row.N))
			}
		}
	}
	slices.Sort(values)
	return values
}

// judgeOnce wants each number from 1 to last in the last column of some rows, and no number twice.
func judgeOnce(rows []string, last int) error {
	var values []int
	for _, row := range rows {
		value, err := strconv.Atoi(row[strings.LastIndexByte(row, '|')+1:])
		if err != nil {
			return err
		}
		values = append(values, value)
	}
	slices.Sort(values)
	for i := 1; i < len(values); i++ {
		if values[i] == values[i-1] {
			return fmt.Errorf("%d is there twice", values[i])
		}
	}
	return judgeComplete(values, last)
}

// judgeOrder wants the numbers from 1 to last to arrive for the first time in order. It allows for repeats.
func judgeOrder(values []int, last int) error {
	next := 1
	for _, value := range values {
		if value > next {
			return fmt.Errorf("%d has come before %d", value, next)
		}
		next = max(next, value+1)
	}
	if next <= last {
		return fmt.Errorf("%d is missing", next)
	}
	return nil
}

func TestTheChecksOfPeersFindBrokenPromises(t *testing.T) {
	for _, c := range []struct {
		got  error
		want string
	}{
		{judgeOnce([]string{"t|2", "t|1"}, 2), "<nil>"},
		{judgeOnce([]string{"1", "2", "1"}, 2), "1 is there twice"},
		{judgeOnce([]string{"1", "3"}, 2), "2 is missing"},
		{judgeOrder([]int{1, 2, 1, 3}, 3), "<nil>"},
		{judgeOrder([]int{1, 3, 2}, 3), "3 has come before 2"},
		{judgeOrder([]int{1, 2}, 3), "3 is missing"},
	} {
		if got := fmt.Sprint(c.got); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}
