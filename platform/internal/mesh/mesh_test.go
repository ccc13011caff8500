package mesh

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/disk"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/key"
)

func TestNodesJoinDieAndAreForgotten(t *testing.T) {
	t.Parallel()
	a, b := pair(t)
	_, port, _ := net.SplitHostPort(b.Addr())
	c := start(t, configFor("c", "localhost:"+port))
	see(t, "a b c", a, b, c)
	if got, want := a.Members()[2], (Member{Name: "c", ID: "id-c", Addr: c.Addr(), Alive: true, Build: a.self.Build}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	c.Close()
	see(t, "a b (c)", a, b)
	a.Forget("b") // alive, so it stays
	a.Forget("c")
	see(t, "a b", a, b)
}

func TestJoiningWaitsForItsPeer(t *testing.T) {
	t.Parallel()
	a := open(t, configFor("a"))
	b := start(t, configFor("b", a.Addr()))
	_, err := b.probe(a.Addr(), testPatience)
	wantError(t, err, "did not answer")
	a.Start()
	see(t, "a b", a, b)
}

func TestPartitionEndsStreamsAndHeals(t *testing.T) {
	t.Parallel()
	var cut atomic.Bool
	a := behind(t, &cut, configFor("a"))
	b := behind(t, &cut, configFor("b", a.Addr()))
	c := behind(t, &cut, configFor("c", a.Addr()))
	see(t, "a b c", a, b, c)
	s := dial(t, b, "c", "echo")
	echo(t, s, []byte("before"))
	cut.Store(true)
	_, err := s.Recv()
	wantError(t, err, `lost the connection to node "c"`)
	see(t, "a (b) (c)", a)
	see(t, "(a) b (c)", b)
	_, err = b.Dial(t.Context(), "c", "echo")
	wantError(t, err, `node "c" is down`)
	cut.Store(false)
	see(t, "a b c", a, b, c)
	echo(t, dial(t, b, "c", "echo"), []byte("after"))
}

func TestRumourOfDeathIsChecked(t *testing.T) {
	t.Parallel()
	a, b := pair(t)
	a.spawn(func() { a.confirmDeath(a.roster.lastSeen(b.self.Run)) })
	select {
	case <-a.Changed():
		t.Fatalf("a sees %s", view(a))
	case <-time.After(testPatience):
	}
}

func TestReturnOnNewAddressBeforeDeathIsNoticed(t *testing.T) {
	t.Parallel()
	config := configFor("a")
	config.Patience = time.Hour
	a := start(t, config)
	b := start(t, configFor("b", a.Addr()))
	see(t, "a b", a, b)
	echo(t, dial(t, a, "b", "echo"), []byte("first"))
	b.Close()
	b = start(t, configFor("b", a.Addr()))
	await(t, a, func() bool {
		return a.Members()[1] == Member{Name: "b", ID: "id-b", Addr: b.Addr(), Alive: true, Build: a.self.Build}
	})
	echo(t, dial(t, a, "b", "echo"), []byte("second"))
}

func TestRestartFindsRememberedPeers(t *testing.T) {
	t.Parallel()
	config := configFor("a")
	config.DataDir = t.TempDir()
	a := start(t, config)
	b := start(t, configFor("b", a.Addr()))
	see(t, "a b", a, b)
	a.Close()
	a = open(t, config)
	see(t, "a (b)", a)
	a.Start()
	see(t, "a b", a, b)
}

func TestSecondNodeWithOneNameIsRefused(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, id, through string }{
		{"through another node", "other", "a"},
		{"through the incumbent", "other", "b"},
		{"with a copied identity", "id-b", "a"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			a, b := pair(t)
			config := configFor("b", map[string]*Mesh{"a": a, "b": b}[c.through].Addr())
			config.ID = c.id
			if err := fatal(t, start(t, config)); !errors.Is(err, errNameTaken) || !strings.Contains(err.Error(), b.Addr()) {
				t.Errorf("the newcomer got %v", err)
			}
			if len(b.Err()) > 0 {
				t.Errorf("the incumbent got %v", <-b.Err())
			}
			await(t, a, func() bool {
				return a.Members()[1] == Member{Name: "b", ID: "id-b", Addr: b.Addr(), Alive: true, Build: a.self.Build}
			})
		})
	}
}

func TestDeadNodesNameCanBeTaken(t *testing.T) {
	t.Parallel()
	a, b := pair(t)
	b.Close()
	config := configFor("b", a.Addr())
	config.ID = "wiped"
	b = start(t, config)
	await(t, a, func() bool {
		return a.Members()[1] == Member{Name: "b", ID: "wiped", Addr: b.Addr(), Alive: true, Build: a.self.Build}
	})
}

func TestAddressOfAnotherNodeIsNotMistaken(t *testing.T) {
	t.Parallel()
	a, b := pair(t)
	c := start(t, configFor("c"))
	stale := b.self
	stale.Addr = c.Addr()
	_, err := a.connectTo(t.Context(), stale, kindStreams)
	wantError(t, err, `now belongs to another node, named "c"`)
}

func TestWrongKey(t *testing.T) {
	t.Parallel()
	a := start(t, configFor("a"))
	config := configFor("b", a.Addr())
	config.Key = key.New()
	if err := fatal(t, start(t, config)); !errors.Is(err, ErrWrongKey) {
		t.Errorf("got %v", err)
	}
	trusting := config.Key.ClusterTLS()
	trusting.VerifyConnection = nil
	for _, settings := range []*tls.Config{trusting, {InsecureSkipVerify: true}} {
		c, err := tls.Dial("tcp", a.Addr(), settings)
		must(t, err)
		_ = greeting{Version: protocolVersion}.write(c, kindProbe)
		if got, _ := io.ReadAll(c); len(got) > 0 {
			t.Errorf("a caller without the key read %q", got)
		}
		c.Close()
	}
	if view(a) != "a" || len(a.Err()) > 0 {
		t.Errorf("a sees %s, and has %d errors", view(a), len(a.Err()))
	}
}

func TestGarbageAndSilenceHarmNothing(t *testing.T) {
	t.Parallel()
	a := start(t, configFor("a"))
	random := rand.NewChaCha8([32]byte{})
	send := func(network string, size int) net.Conn {
		c, err := net.Dial(network, a.Addr())
		must(t, err)
		t.Cleanup(func() { c.Close() })
		garbage := make([]byte, size)
		_, _ = random.Read(garbage)
		if size > 0 {
			garbage[0] = sealedPacket
		}
		_, _ = c.Write(garbage)
		return c
	}
	for _, size := range []int{0, 1, 20, 1400, 9000} {
		send("udp", size)
		send("tcp", size)
	}
	var silent net.Conn
	for range maxHandshakes + 1 {
		silent = send("tcp", 0)
	}
	b := start(t, configFor("b", a.Addr()))
	see(t, "a b", a, b)
	echo(t, dial(t, b, "a", "echo"), []byte("still here"))
	must(t, silent.SetDeadline(time.Now().Add(longWait)))
	if _, err := io.ReadAll(silent); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("a silent caller was kept")
	}
}

func TestACallerThatNeverJoinsIsBoundedAndDropped(t *testing.T) {
	t.Parallel()
	a, stalled := start(t, configFor("a")), open(t, configFor("stalled"))
	raftLayer := a.Raft()
	defer raftLayer.Close()
	var last *conn
	for range maxConns {
		var err error
		last, err = stalled.connect(t.Context(), a.Addr(), kindRaft)
		must(t, err)
		_, err = raftLayer.Accept()
		must(t, err)
	}
	_, err := stalled.connect(t.Context(), a.Addr(), kindRaft)
	wantError(t, err, "greet")
	must(t, last.SetDeadline(time.Now().Add(longWait)))
	if _, err := io.ReadAll(last); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("the caller was kept")
	}
}

func TestStrangeGreetingsAreRefused(t *testing.T) {
	t.Parallel()
	a, b := pair(t)
	_, err := b.connect(t.Context(), a.Addr(), 99)
	wantError(t, err, "no connection of kind 99")
	if answer, _ := a.answer(kindGossip, greeting{Version: 1}); !strings.Contains(answer.Refusal, "version 2 of the cluster protocol, not 1") {
		t.Errorf("got the refusal %q", answer.Refusal)
	}
	_, _, err = readGreeting(bytes.NewReader([]byte{1, 255, 255}))
	wantError(t, err, "too long")
}

func FuzzGreeting(f *testing.F) {
	f.Add([]byte("\x01\x00\x18" + `{"name":"a","version":1}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		k, g, err := readGreeting(bytes.NewReader(data))
		var again bytes.Buffer
		if err != nil || g.write(&again, k) != nil || again.Len() > maxGreeting {
			return
		}
		if k2, g2, err := readGreeting(&again); err != nil || k2 != k || g2 != g {
			t.Errorf("%+v became %+v, %v", g, g2, err)
		}
	})
}

func TestRaftDialsByName(t *testing.T) {
	t.Parallel()
	a, b := pair(t)
	layer := b.Raft()
	out, err := a.Raft().Dial("b", longWait)
	must(t, err)
	in, err := layer.Accept()
	must(t, err)
	if layer.Addr().String() != "b" || in.RemoteAddr().String() != "a" {
		t.Errorf("%v was called by %v", layer.Addr(), in.RemoteAddr())
	}
	_, err = in.Write([]byte("entry"))
	must(t, errors.Join(err, layer.Close()))
	if got, _ := io.ReadAll(out); string(got) != "entry" {
		t.Errorf("read %q", got)
	}
	if _, err := layer.Accept(); !errors.Is(err, net.ErrClosed) {
		t.Errorf("got %v", err)
	}
}

func TestBadConfig(t *testing.T) {
	taken := start(t, configFor("a")).Addr()
	for text, spoil := range map[string]func(*Config){
		"name must have":             func(c *Config) { c.Name = strings.Repeat("x", 600) },
		"identity may have":          func(c *Config) { c.ID = strings.Repeat("x", 600) },
		"needs the cluster key":      func(c *Config) { c.Key = nil },
		"at least 50ms":              func(c *Config) { c.Patience = 1 },
		"bind the cluster port":      func(c *Config) { c.Bind = taken },
		"cannot reach 0.0.0.0":       func(c *Config) { c.Advertise = "0.0.0.0" },
		`"http://a:1" is not of the`: func(c *Config) { c.Join = []string{"http://a:1"} },
		`"a:x" is not of the form`:   func(c *Config) { c.Join = []string{"a:x"} },
	} {
		config := configFor("b")
		spoil(&config)
		_, err := Open(config)
		wantError(t, err, text)
	}
}

func TestAddresses(t *testing.T) {
	got, err := withPorts([]string{"a", "b:2", ":3", "::1", "[::1]", "[::1]:4"}, 1)
	if want := []string{"a:1", "b:2", "127.0.0.1:3", "[::1]:1", "[::1]:1", "[::1]:4"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	var assigned []net.Addr
	assign := func(ip string) (netip.Addr, error) {
		assigned = append(assigned, &net.IPNet{IP: net.ParseIP(ip), Mask: net.CIDRMask(120, 128)})
		return soleIP(assigned)
	}
	_, err = assign("127.0.0.1")
	wantError(t, err, "no network address")
	for _, ip := range []string{"2001:db8::1", "192.0.2.1"} {
		if got, err := assign(ip); err != nil || got.String() != ip {
			t.Errorf("got %v, %v, want %s", got, err, ip)
		}
	}
	_, err = assign("192.0.2.2")
	wantError(t, err, "[192.0.2.1 192.0.2.2]; say with --advertise")
}

func TestPeersFile(t *testing.T) {
	var logged strings.Builder
	log := slog.New(slog.NewTextHandler(&logged, nil))
	peers, err := loadPeers(disk.OS, "testdata", log)
	if want := []run{{Run: "QW4ZK7RMB2XH5TCN3YDLVF6GJA", Name: "b", ID: "id-b", Addr: "127.0.0.1:7402", Started: 1798200000e9}}; err != nil || !slices.Equal(peers, want) {
		t.Errorf("got %v, %v", peers, err)
	}
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, peersFile), make([]byte, 100), 0o600))
	if peers, err := loadPeers(disk.OS, dir, log); peers != nil || err != nil || !strings.Contains(logged.String(), "damaged") {
		t.Errorf("got %v, %v, and the log %q", peers, err, &logged)
	}
	must(t, os.WriteFile(filepath.Join(dir, peersFile), []byte(`{"version":2}`), 0o600))
	_, err = loadPeers(disk.OS, dir, log)
	wantError(t, err, "has format 2")
}
