package content

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/disk"
	"github.com/tsdlplatform/tsdl-platform/internal/disk/simdisk"
	"github.com/tsdlplatform/tsdl-platform/managers/protocol/protocoltest"
)

// A cluster joins stores by plain calls, and is their state too.
type cluster struct {
	t      *testing.T
	drives map[string]*simdisk.Drive

	mu     sync.Mutex
	stores map[string]*Store
	// A node that is dead is known to be, and a silent one is not yet.
	dead, silent  map[string]bool
	used, dormant []string
	behind        bool
}

func newCluster(t *testing.T, names ...string) *cluster {
	c := &cluster{t: t, drives: map[string]*simdisk.Drive{}, stores: map[string]*Store{}, dead: map[string]bool{}, silent: map[string]bool{}}
	for _, name := range names {
		c.drives[name] = simdisk.New()
		c.start(name)
	}
	return c
}

func (c *cluster) start(name string) {
	s, err := Open(Config{Disk: c.drives[name].Mount(), DataDir: "/data", Peers: view{c, name}, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(s.Close)
	c.with(func() { c.stores[name] = s })
}

func (c *cluster) with(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
}

func (c *cluster) Content() (used []string) { c.with(func() { used = c.used }); return used }
func (c *cluster) Dormant() []string        { return c.dormant }
func (c *cluster) Current() (is bool)       { c.with(func() { is = !c.behind }); return is }
func (c *cluster) Changed() <-chan struct{} { return nil }

// copies names the nodes that have a file of some content.
func (c *cluster) copies(hash string) (nodes []string) {
	synctest.Wait()
	for name, s := range c.stores {
		if _, err := s.folder.disk.Size(s.folder.file(hash)); err == nil {
			nodes = append(nodes, name)
		}
	}
	slices.Sort(nodes)
	return nodes
}

type view struct {
	*cluster
	self string
}

func (v view) List() (alive []string, all int) {
	v.with(func() {
		for name := range v.stores {
			if name == v.self || v.stores[name].relay {
				continue
			}
			all++
			if !v.dead[name] {
				alive = append(alive, name)
			}
		}
	})
	slices.Sort(alive)
	return alive, all
}

func (v view) reach(ctx context.Context, node string, call func(*Store) error) error {
	var s *Store
	var silent bool
	v.with(func() { s, silent = v.stores[node], v.silent[node] })
	if silent {
		<-ctx.Done()
		return ctx.Err()
	}
	if err := call(s); err != nil {
		return errors.New(err.Error()) // only its text crosses a network
	}
	return nil
}

func (v view) Read(ctx context.Context, node, hash string, each func([]byte) error) error {
	return v.reach(ctx, node, func(s *Store) error { return s.send(hash, each) })
}

func (v view) Hold(ctx context.Context, node string, hashes []string) error {
	return v.reach(ctx, node, func(s *Store) error { return s.fetchFrom(ctx, v.self, hashes) })
}

var sample = bytes.Repeat([]byte("pump,12.5\n"), 60_000)

func put(t *testing.T, s *Store, data []byte) string {
	t.Helper()
	hash, err := s.Put(t.Context(), bytes.NewReader(data))
	if err != nil || hash != Sum(data) {
		t.Fatalf("Put = %s, %v", hash, err)
	}
	return hash
}

func wantContent(t *testing.T, s *Store, data []byte) {
	t.Helper()
	if got, err := s.ReadAll(t.Context(), Sum(data)); err != nil || !bytes.Equal(got, data) {
		t.Fatalf("read %d of %d bytes: %v", len(got), len(data), err)
	}
}

func TestContentOutlastsAPowerCutAndTheLossOfItsNode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, "a", "b", "c")
		c.silent["c"] = true
		put(t, c.stores["a"], sample)
		put(t, c.stores["a"], nil)
		c.drives["b"].CutPower(rand.New(rand.NewPCG(1, 1)))
		c.with(func() { c.silent = map[string]bool{"a": true} })
		c.start("b")
		wantContent(t, c.stores["c"], sample)
		wantContent(t, c.stores["c"], nil)
	})
}

func TestPutNeedsASecondCopyUnlessNoPeerIsAlive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, "a", "b")
		c.drives["b"].SetFull(true)
		if _, err := c.stores["a"].PutBytes(t.Context(), sample); err == nil || !strings.Contains(err.Error(), "node b: ") {
			t.Fatalf("with one copy: %v", err)
		}
		c.with(func() { c.silent["b"] = true })
		time.AfterFunc(time.Second, func() { c.with(func() { c.dead["b"] = true }) })
		put(t, c.stores["a"], sample)
	})
}

func TestANodeWithAFullDiskPassesContentOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, "a", "b", "c")
		c.drives["a"].SetFull(true)
		hash, err := c.stores["a"].PutBytes(t.Context(), sample)
		if got := c.copies(hash); err != nil || !slices.Equal(got, []string{"b", "c"}) {
			t.Fatalf("copies on %v: %v", got, err)
		}
		wantContent(t, c.stores["a"], sample)
		if err := c.stores["a"].Secure(t.Context(), hash); err != nil {
			t.Fatal(err)
		}
	})
}

func TestAWitnessPassesContentOnAndKeepsNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, "a", "b")
		witness, err := Open(Config{Disk: simdisk.New().Mount(), DataDir: "/data", Peers: view{c, "w"}, Relay: true})
		if err != nil {
			t.Fatal(err)
		}
		defer witness.Close()
		c.stores["w"] = witness
		text, err := witness.PutBytes(t.Context(), []byte("text"))
		wantContent(t, witness, []byte("text"))
		if got := c.copies(text); err != nil || !slices.Equal(got, []string{"a", "b"}) {
			t.Fatalf("copies on %v: %v", got, err)
		}
		c.used = []string{text, put(t, witness, sample)}
		go witness.Tend(t.Context(), c)
		time.Sleep(3 * time.Minute)
		for _, hash := range c.used {
			if got := c.copies(hash); !slices.Equal(got, []string{"a", "b"}) {
				t.Errorf("copies on %v", got)
			}
		}
	})
}

func TestDamagedContentIsNeverGivenOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, "a", "b", "c")
		hash := put(t, c.stores["a"], sample)
		damage := func(node string, data []byte) {
			synctest.Wait()
			f := c.stores[node].folder
			if err := disk.WriteFile(f.disk, f.file(hash), data); err != nil {
				t.Fatal(err)
			}
		}
		damage("a", sample[:100])
		damage("b", bytes.ToUpper(sample))
		wantContent(t, c.stores["a"], sample)
		damage("a", nil)
		damage("c", bytes.ToUpper(sample))
		for _, name := range []string{hash, "../lock", ""} {
			if data, err := c.stores["a"].ReadAll(t.Context(), name); !errors.Is(err, ErrMissing) || data != nil {
				t.Errorf("%q: read %d bytes: %v", name, len(data), err)
			}
		}
		if err := c.stores["a"].Secure(t.Context(), hash); !errors.Is(err, ErrMissing) {
			t.Errorf("Secure: %v", err)
		}
	})
}

func TestNodesFetchWhatIsUsedAndCollectTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, "a", "b", "c")
		c.dead["c"] = true
		used, unused := put(t, c.stores["a"], sample), put(t, c.stores["a"], []byte("never named"))
		c.with(func() { c.used, c.dead = []string{used}, nil })
		for _, s := range c.stores {
			go s.Tend(t.Context(), c)
		}
		after := func(d time.Duration, hash string, want ...string) {
			t.Helper()
			time.Sleep(d)
			if got := c.copies(hash); !slices.Equal(got, want) {
				t.Fatalf("copies on %v, want %v", got, want)
			}
		}
		after(0, used, "a", "b", "c")
		after(Grace-time.Minute, unused, "a", "b")
		after(3*time.Minute, unused)
		c.with(func() { c.used = nil })
		after(Grace-time.Minute, used, "a", "b", "c")
		c.with(func() { c.behind = true })
		after(2*Grace, used, "a", "b", "c")
		c.with(func() { c.behind = false })
		after(2*time.Minute, used)
	})
}

// A crampedDisk has too little room for dormant content.
type crampedDisk struct{ disk.Disk }

func (crampedDisk) Space(string) (free, total int64, err error) { return ampleRoom - 1, 1 << 32, nil }

func TestEarlierRevisionsDoNotFillASmallDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, "a", "b", "small")
		c.dead["b"], c.dead["small"] = true, true
		earlier, running := put(t, c.stores["a"], sample), put(t, c.stores["a"], []byte("running"))
		c.used, c.dormant, c.dead = []string{earlier, running}, []string{earlier}, nil
		c.stores["small"].folder.disk = crampedDisk{c.stores["small"].folder.disk}
		for name, s := range c.stores {
			if err := s.CatchUp(t.Context(), c); err != nil {
				t.Errorf("node %s: %v", name, err)
			}
		}
		if got, all := c.copies(earlier), c.copies(running); !slices.Equal(got, []string{"a", "b"}) || len(all) != 3 {
			t.Errorf("the earlier is on %v, and the running on %v", got, all)
		}
		wantContent(t, c.stores["small"], sample)
	})
}

// slowPeers take longer than the grace over each read.
type slowPeers struct{ Peers }

func (p slowPeers) Read(ctx context.Context, node, hash string, each func([]byte) error) error {
	time.Sleep(Grace + time.Minute)
	return p.Peers.Read(ctx, node, hash, each)
}

func TestWhatIsNamedDuringALongFetchStays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, "a", "b")
		c.dead["a"], c.dead["b"] = true, true
		large, late := put(t, c.stores["a"], sample), put(t, c.stores["b"], []byte("late"))
		c.used, c.dead = []string{large}, nil
		b := c.stores["b"]
		b.peers = slowPeers{b.peers}
		go b.Tend(t.Context(), c)
		time.Sleep(time.Second)
		c.with(func() { c.used = []string{large, late} })
		time.Sleep(Grace + time.Minute)
		if got := c.copies(late); !slices.Equal(got, []string{"b"}) {
			t.Errorf("copies on %v", got)
		}
	})
}

func TestWhatIsRefusedLeavesNothing(t *testing.T) {
	s, err := Open(Config{Disk: disk.OS, DataDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	if _, err := s.Put(t.Context(), io.MultiReader(bytes.NewReader(sample), iotest.ErrReader(io.ErrUnexpectedEOF))); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a cut stream: %v", err)
	}
	if _, err := s.Put(t.Context(), Checked(bytes.NewReader(sample), Sum(nil))); !errors.Is(err, ErrDamaged) {
		t.Errorf("another hash: %v", err)
	}
	if _, err := (&boundedWriter{size: MaxSize}).Write([]byte{0}); !errors.Is(err, ErrTooLarge) {
		t.Errorf("past the limit: %v", err)
	}
	s.folder.maxUnused = int64(len(sample))
	hash := put(t, s, sample)
	if _, err := s.PutBytes(t.Context(), []byte("more")); err == nil {
		t.Error("unused content has no bound")
	}
	if files, _ := filepath.Glob(s.folder.file("*")); !slices.Equal(files, []string{s.folder.file(hash)}) {
		t.Errorf("the folder has %v", files)
	}
}

func TestAStoreNeedsNoDataFolder(t *testing.T) {
	s, err := Open(Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	put(t, s, sample)
	wantContent(t, s, sample)
}

func TestEveryFieldThatIsSentComesBack(t *testing.T) {
	protocoltest.Method[string, []byte](t, string(readService))
	protocoltest.Method[holdRequest, bool](t, string(holdService))
}
