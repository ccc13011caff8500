package storage

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/internal/disk"
	"github.com/tsdlplatform/tsdl-platform/internal/disk/simdisk"
)

// A trap is a disk that springs before one of the calls that change it.
type trap struct {
	disk.Disk
	// calls is the number of those calls that pass first.
	calls  int
	spring func()
}

func (d *trap) step() {
	if d.calls == 0 {
		d.spring()
	}
	d.calls--
}

func (d *trap) sprung() bool { return d.calls < 0 }

func (d *trap) Rename(from, to string) error { d.step(); return d.Disk.Rename(from, to) }
func (d *trap) Remove(path string) error     { d.step(); return d.Disk.Remove(path) }
func (d *trap) SyncFolder(path string) error { d.step(); return d.Disk.SyncFolder(path) }

func (d *trap) OpenFile(path string, flag int) (disk.File, error) {
	f, err := d.Disk.OpenFile(path, flag)
	return trappedFile{f, d}, err
}

type trappedFile struct {
	disk.File
	trap *trap
}

func (f trappedFile) Write(b []byte) (int, error) { f.trap.step(); return f.File.Write(b) }
func (f trappedFile) Sync() error                 { f.trap.step(); return f.File.Sync() }

// changeAtRandom makes some changes to a store, and returns the image that results from the one before.
func changeAtRandom(t *testing.T, random *rand.Rand, s *Store, before image) image {
	after := maps.Clone(before)
	for range 1 + random.IntN(3) {
		id := entryID{fmt.Sprint("run", random.IntN(2)), fmt.Sprint("agent", random.IntN(3))}
		c := after[id]
		switch random.IntN(12) {
		case 0:
			must(t, s.Forget(id.run))
			maps.DeleteFunc(after, func(other entryID, _ content) bool { return other.run == id.run })
			continue
		case 1:
			c = content{}
		case 2: // a few of these bring on a compaction
			c.data = noise(150_000 + random.IntN(1000))
		case 4, 5, 6:
			kept := random.IntN(len(c.pieces) + 1)
			added := NewPiece(edit(random, joinPieces(c.pieces[kept:])))
			if random.IntN(8) == 0 {
				added = Piece{}
			}
			c = content{edit(random, c.data), append(slices.Clone(c.pieces[:kept]), added)}
		default:
			c.data = edit(random, c.data)
		}
		must(t, s.PutBundles(id.run, []Bundle{{Entry{id.name, c.data}, c.pieces}}))
		after.apply([]change{{id, c}})
	}
	return after
}

func TestSavesAreAtomicThroughKillsPowerCutsAndFullDisks(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random, drive := rand.New(rand.NewPCG(seed, 0)), simdisk.New()
			// possible holds the image of the last save that succeeded, and those of the attempts since.
			possible := []image{{}}
			for range 10 {
				crashed, fault := false, random.IntN(3)
				d := &trap{Disk: drive.Mount(), calls: 1 + random.IntN(70)}
				d.spring = func() {
					if fault == 0 {
						drive.SetFull(true)
						return
					}
					crashed = true
					drive.Kill()
				}
				n := start(t, d)
				found := slices.IndexFunc(possible, n.holds)
				if found < 0 || !n.recovery.Whole() {
					t.Fatalf("restored image %d of %d: %v", found, len(possible), n.recovery)
				}
				now := possible[found]
				for saves := 0; saves < 25 && !crashed; saves++ {
					if saves > 0 {
						now = changeAtRandom(t, random, n.Store, now)
					}
					possible = append(possible, now)
					if err := n.save(); err == nil && !crashed {
						possible = []image{now}
					} else if !d.sprung() {
						t.Fatal(err)
					} else if random.IntN(3) == 0 {
						drive.SetFull(false)
					}
				}
				if random.IntN(3) == 0 {
					_ = n.dir.Close() // it fails after a kill
				}
				if random.IntN(3) > 0 {
					drive.CutPower(random)
				}
				drive.SetFull(false)
				must(t, n.Close())
			}
		})
	}
}

func TestAPowerCutAndALostFileCostOnlyTheLatestSave(t *testing.T) {
	state := func(i int) image { return image{{"r", "a"}: {data: noise(100_000 + i)}} }
	for saves := 2; saves < 12; saves++ {
		for _, name := range logFiles {
			drive := simdisk.New()
			n := start(t, drive.Mount())
			for i := range saves {
				n.put("a", state(i + 1)[entryID{"r", "a"}].data)
			}
			drive.CutPower(rand.New(rand.NewPCG(uint64(saves), 0)))
			d := drive.Mount()
			must(t, errors.Join(n.Close(), d.Remove(inData(name))))
			if n = start(t, d); !n.holds(state(saves)) && !n.holds(state(saves-1)) {
				t.Errorf("after %d saves, without %s: %v", saves, name, n.recovery)
			}
			must(t, n.Close())
		}
	}
}
