package storage

import (
	"bytes"
	"errors"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/disk"
)

// These are what the samples in testdata hold.
var (
	sample1 = image{{"boiler", "empty"}: {data: []byte{}}, {"boiler", "pid"}: {data: []byte{0, 1, 0xff}}, {"pump", ""}: {data: []byte("run")}}
	sample2 = image{{"fleet", "keyed"}: {[]byte("head"), piecesOf("whole", "more")}, {"fleet", "plain"}: {data: []byte{0xff}}}
	// The log of sample 3 has a compressed frame, a deletion, a delta, a merged piece and a lost one.
	sample3 = image{
		{"fleet", "keyed"}:   {[]byte("head 2"), append(piecesOf("whole", strings.Repeat("more ", 20)+"and more"), Piece{})},
		{"boiler", "window"}: {data: []byte(strings.Repeat("sample ", 299) + "newest")},
		{"boiler", "empty"}:  {data: []byte{}},
	}
)

func sample(t testing.TB, format string) []byte {
	return read(t, disk.OS, "testdata/format"+format+".checkpoint")
}

func pieceName(word string) string {
	return filepath.Join(piecesFolder, NewPiece([]byte(word)).ID.String())
}

// earlierFolder has sample 2 as its latest checkpoint, and sample 1 as the one before.
func earlierFolder(t *testing.T) map[string][]byte {
	return map[string][]byte{
		latestFile: sample(t, "2"), previousFile: sample(t, "1"),
		pieceName("whole"): []byte("whole"), pieceName("more"): []byte("more"), pieceName("torn") + disk.DraftSuffix: nil,
	}
}

func with(im image, name, data string) image {
	im = maps.Clone(im)
	im[entryID{"r", name}] = content{data: []byte(data)}
	return im
}

func TestTheSampleOfEachFormatOpens(t *testing.T) {
	for format, c := range map[int]struct {
		files map[string][]byte
		want  image
	}{
		1: {map[string][]byte{latestFile: sample(t, "1")}, sample1},
		2: {earlierFolder(t), sample2},
		3: {map[string][]byte{logFiles[0]: sample(t, "3"), logFiles[1]: sample(t, "3")}, sample3},
	} {
		drive := driveWith(t, c.files)
		n := start(t, drive.Mount())
		if !n.holds(c.want) || !n.recovery.Whole() || !n.recovery.Saved.Equal(time.Unix(1_700_000_000, 5)) {
			t.Errorf("format %d: %v", format, n.recovery)
		}
		n.put("a", []byte("new"))
		if n = start(t, drive.Mount()); !n.holds(with(c.want, "a", "new")) || !n.recovery.Whole() {
			t.Errorf("format %d, after a save: %v", format, n.recovery)
		}
	}
}

func TestAMigrationMayBeCutOffAnywhere(t *testing.T) {
	want := with(sample2, "a", "new")
	for calls, done := 1, false; !done; calls++ {
		for seed := range uint64(4) {
			drive := driveWith(t, earlierFolder(t))
			d := &trap{Disk: drive.Mount(), calls: calls, spring: drive.Kill}
			dir, err := OpenDir(d, dataPath)
			must(t, err)
			s := open(t)
			if _, err = dir.Load(s); err == nil {
				err = errors.Join(s.PutCheckpoint("r", []Entry{{"a", []byte("new")}}), dir.Save(s))
			}
			done = !d.sprung()
			if seed > 0 {
				drive.CutPower(rand.New(rand.NewPCG(seed, uint64(calls))))
			}
			after := drive.Mount()
			n := start(t, after)
			if !n.recovery.Whole() || !n.holds(want) && (err == nil || !n.holds(sample2)) {
				t.Fatalf("after %d calls: %v: %v", calls, err, n.recovery)
			}
			n.put("a", []byte("new"))
			// An earlier release must find a format that it refuses, and nothing to fall back on.
			names, _ := after.List(dataPath)
			if !slices.Equal(names, []string{"checkpoint", "checkpoint.copy", "lock"}) || !bytes.HasPrefix(read(t, after, inData(latestFile)), header(3)) {
				t.Fatalf("after %d calls, the folder has %q", calls, names)
			}
			must(t, errors.Join(s.Close(), n.Close()))
		}
	}
}

func TestDamageInAnEarlierFormat(t *testing.T) {
	gap := maps.Clone(sample2)
	gap[entryID{"fleet", "keyed"}] = content{[]byte("head"), append([]Piece{{}}, piecesOf("more")...)}
	for _, c := range []struct {
		file, text string
		previous   []byte
		want       image
	}{
		{latestFile, "restored an earlier checkpoint", sample(t, "1"), sample1},
		{pieceName("whole"), "restored an earlier checkpoint", sample(t, "1"), sample1},
		{pieceName("whole"), "so keyed lacks the changes in that piece", sample(t, "2"), gap},
	} {
		for _, size := range []int{0, 3, 30} {
			files := earlierFolder(t)
			files[c.file], files[previousFile] = sample(t, "2")[:size], c.previous
			drive := driveWith(t, files)
			d := drive.Mount()
			n := start(t, d)
			if !n.holds(c.want) || n.recovery.Whole() || !strings.Contains(n.recovery.String(), c.text) {
				t.Fatalf("%s: %v", c.file, n.recovery)
			}
			n.put("a", []byte("new"))
			if len(read(t, d, inData(c.file)+".damaged-1")) != size || !start(t, drive.Mount()).holds(with(c.want, "a", "new")) {
				t.Errorf("%s was not kept, or the rest was not migrated", c.file)
			}
		}
	}
}

func TestEveryFlippedBitIsNoticed(t *testing.T) {
	for _, format := range []string{"1", "2", "3"} {
		for i := range sample(t, format) {
			file := sample(t, format)
			file[i] ^= 0x10
			version, err := formatOf(file)
			if version == logFormat {
				_, err = readFrames(file[headerSize:])
			} else if err == nil {
				_, _, err = decodeEarlier(file)
			}
			if err == nil || errors.As(err, new(newerFormat)) || errors.Is(err, errUnfinished) {
				t.Errorf("format %s: damage at byte %d gave %v", format, i, err)
			}
		}
	}
}

func FuzzEarlierFormats(f *testing.F) {
	for _, format := range []string{"1", "2"} {
		file := sample(f, format)
		f.Add(file[headerSize:len(file)-4], format == "2")
	}
	f.Fuzz(func(t *testing.T, body []byte, second bool) {
		file := header(1)
		if second {
			file = header(2)
		}
		im, _, err := decodeEarlier(appendChecksum(append(file, body...), headerSize))
		if err != nil && !errors.Is(err, errMalformed) {
			t.Fatal(err)
		}
		for id, c := range im {
			if c.data == nil {
				t.Errorf("%v would count as deleted", id)
			}
		}
	})
}

// FuzzLog tries its input as a log's frames and, to get past their checksums, as the changes in one.
func FuzzLog(f *testing.F) {
	log := sample(f, "3")[headerSize:]
	frames, err := readFrames(log)
	must(f, err)
	f.Add(log)
	for _, frame := range frames {
		changes, err := frame.changes()
		must(f, err)
		f.Add(changes)
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		for _, log := range [][]byte{input, new(framer).appendFrame(slices.Clone(log), frames[len(frames)-1].number+1, time.Time{}, input)} {
			var files [2]logFile
			files[0].frames, files[0].flaw = readFrames(log)
			_, p := replayNewest(&files)
			want, again := p.finish(), newReplay()
			encoded, _ := image{}.appendChanges(nil, want.changes())
			if err := again.apply(encoded); err != nil || !maps.EqualFunc(again.finish(), want, content.equal) {
				t.Errorf("%v did not come back: %v", want, err)
			}
		}
	})
}
