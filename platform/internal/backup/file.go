// Package backup holds the file of a cluster's backup, and takes the records for one so that they fit together.
package backup

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/wire"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/checkpoint"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/content"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/key"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/outboxes"
	"github.com/tsdlplatform/tsdl-platform/storage"
)

// An entry is its kind, the lengths of its name and of its data as eight little-endian bytes each, the name and the data.
// The header comes first, the state second, and the others in any order.
const (
	// headerEntry holds a [Header] as JSON, and stateEntry a [managers.Backup].
	headerEntry = iota + 1
	stateEntry
	// contentEntry is named by its hash.
	contentEntry
	// recordEntry is named by its run. It holds the record's name, its data and its pieces, each after its length.
	recordEntry
	// eventEntry holds the event of a command, as JSON.
	eventEntry
	// outboxEntry is named by a run. It holds some entries of that run's outboxes, in the format of their journal.
	outboxEntry
)

const (
	entryHead = 1 + 8 + 8
	maxName   = 1 << 10
	maxEntry  = 1 << 30
)

// A Header says when and where a backup was taken.
type Header struct {
	Taken time.Time `json:"taken"`
	// Clock is the same moment on the cluster's clock.
	Clock int64 `json:"clock"`
	// Pin is that of the cluster's key.
	Pin key.Pin `json:"pin"`
	// Notes tell what the backup lacks, or has only from an earlier time.
	Notes []string `json:"notes"`
}

// A Writer writes a backup as a stream.
type Writer struct{ blocks *blockWriter }

// NewWriter begins a backup. The caller must add all the content that the state names, and call Close.
func NewWriter(to io.Writer, header Header, state *managers.Backup) *Writer {
	w := &Writer{newBlockWriter(to)}
	text, _ := json.Marshal(header) // it holds only text, and a date of this era
	// A failure to write comes again at every later call.
	_ = w.entry(headerEntry, "", text)
	_ = w.entry(stateEntry, "", state.Encode())
	return w
}

func (w *Writer) begin(kind byte, name string, size int64) error {
	if size > maxEntry {
		return fmt.Errorf("a part of %d MiB is beyond a backup's limit of %d MiB", size>>20, maxEntry>>20)
	}
	head := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64([]byte{kind}, uint64(len(name))), uint64(size))
	_, err := w.blocks.Write(append(head, name...))
	return err
}

func (w *Writer) entry(kind byte, name string, data []byte) error {
	if err := w.begin(kind, name, int64(len(data))); err != nil {
		return err
	}
	_, err := w.blocks.Write(data)
	return err
}

// Content adds something from the content store.
func (w *Writer) Content(hash string, size int64, data io.Reader) error {
	if err := w.begin(contentEntry, hash, size); err != nil {
		return err
	}
	if n, err := io.Copy(w.blocks, data); err != nil || n == size {
		return err
	}
	return fmt.Errorf("the content %s does not have its size", content.Short(hash))
}

// Record adds an agent's record.
func (w *Writer) Record(run string, rec storage.Bundle) error {
	data := wire.AppendBytes(wire.AppendBytes(nil, rec.Name), rec.Data)
	for _, piece := range rec.Pieces {
		data = wire.AppendBytes(data, piece.Data)
	}
	return w.entry(recordEntry, run, data)
}

// Outboxes adds a portion of a run's outboxes.
func (w *Writer) Outboxes(run string, portion []byte) error {
	return w.entry(outboxEntry, run, portion)
}

// Event adds the event of a command.
func (w *Writer) Event(e managers.Event) error {
	text, err := json.Marshal(e)
	if err != nil {
		return err
	}
	return w.entry(eventEntry, "", text)
}

// Close ends the backup. Given a failure, it returns that, and leaves a file that every reader refuses with it.
func (w *Writer) Close(failure error) error { return w.blocks.close(failure) }

// A Visitor is given the entries of a backup. Any of its functions may be nil.
type Visitor struct {
	Content  func(data io.Reader) error
	Record   func(run string, rec storage.Bundle) error
	Outboxes func(run string, portion []byte) error
	Event    func(managers.Event)
}

// Contents are what a whole backup holds, but for what a [Visitor] is given.
type Contents struct {
	Header
	State *managers.Backup
	// Records and Events are counts, and Bytes is the file's size.
	Records, Events int
	Bytes           int64

	// runs are those that it has records or outboxes of.
	runs []string
}

// Read goes through a backup, and checks all of it. Its errors complete the file's name, as in "it is empty". Only
// at the end is it known whether the file is whole, so read it once before you act on any entry.
func Read(from io.Reader, visitor Visitor) (*Contents, error) {
	blocks, err := newBlockReader(from)
	if err != nil {
		return nil, err
	}
	r := &reader{from: bufio.NewReader(blocks), visitor: visitor, hashes: map[string]bool{}}
	for err == nil {
		if _, err = r.from.Peek(1); err == nil {
			err = r.entry()
		}
	}
	switch {
	case !errors.Is(err, io.EOF) && blocks.err != nil && !errors.Is(blocks.err, io.EOF):
		return nil, blocks.err // whatever else went wrong follows from it
	case !errors.Is(err, io.EOF):
		return nil, err
	case r.contents.State == nil:
		return nil, errMalformed
	}
	needed := r.contents.State.Content()
	if i := slices.IndexFunc(needed, func(hash string) bool { return !r.hashes[hash] }); i >= 0 {
		return nil, fmt.Errorf("it lacks the content %q", content.Short(needed[i]))
	}
	r.contents.Bytes = blocks.offset
	return &r.contents, nil
}

var errMalformed = errors.New("it is malformed, although its checksums are right")

type reader struct {
	from     *bufio.Reader
	visitor  Visitor
	contents Contents
	entries  int
	// hashes are those of the content so far.
	hashes map[string]bool
}

func (r *reader) entry() error {
	head := make([]byte, entryHead)
	_, err := io.ReadFull(r.from, head)
	kind, nameSize, size := head[0], binary.LittleEndian.Uint64(head[1:]), binary.LittleEndian.Uint64(head[9:])
	r.entries++
	if err != nil || nameSize > maxName || size > maxEntry || min(int(kind), stateEntry+1) != min(r.entries, stateEntry+1) {
		return errMalformed
	}
	name := make([]byte, nameSize)
	if _, err := io.ReadFull(r.from, name); err != nil {
		return errMalformed
	}
	body := &io.LimitedReader{R: r.from, N: int64(size)}
	if kind == contentEntry {
		return r.content(string(name), body)
	}
	data, err := io.ReadAll(body) // it grows only as the data really come
	if err != nil || body.N > 0 {
		return errMalformed
	}
	switch kind {
	case headerEntry:
		return decodeJSON(data, &r.contents.Header)
	case stateEntry:
		if r.contents.State, err = managers.DecodeBackup(data); err != nil {
			return fmt.Errorf("it may be from a later release: %w", err)
		}
		return nil
	case recordEntry:
		return r.record(string(name), data)
	case eventEntry:
		return r.event(data)
	case outboxEntry:
		return r.outboxes(string(name), data)
	}
	return fmt.Errorf("it may be from a later release: it has an entry of the unknown kind %d", kind)
}

func decodeJSON[T any](data []byte, value *T) error {
	if json.Unmarshal(data, value) != nil {
		return errMalformed
	}
	return nil
}

func (r *reader) content(hash string, body *io.LimitedReader) error {
	sum := sha256.New()
	if r.visitor.Content != nil {
		if err := r.visitor.Content(io.TeeReader(body, sum)); err != nil {
			return err
		}
	}
	if _, err := io.Copy(sum, body); err != nil || body.N > 0 || fmt.Sprintf("%x", sum.Sum(nil)) != hash {
		return errMalformed
	}
	r.hashes[hash] = true
	return nil
}

func (r *reader) record(run string, data []byte) error {
	in := wire.Reader{Data: data}
	rec := storage.Bundle{Entry: storage.Entry{Name: in.Text(), Data: in.Bytes()}}
	for len(in.Data) > 0 {
		piece := storage.Piece{} // one that was lost keeps its place
		if data := in.Bytes(); len(data) > 0 {
			piece = storage.NewPiece(data)
		}
		rec.Pieces = append(rec.Pieces, piece)
	}
	if _, err := checkpoint.StandingOf(rec); in.Err != nil || err != nil {
		return fmt.Errorf("its record %q cannot be read: %w", rec.Name, cmp.Or(in.Err, err))
	}
	r.contents.Records++
	if r.noteRun(run); r.visitor.Record == nil {
		return nil
	}
	return r.visitor.Record(run, rec)
}

func (r *reader) noteRun(run string) {
	if !slices.Contains(r.contents.runs, run) {
		r.contents.runs = append(r.contents.runs, run)
	}
}

func (r *reader) outboxes(run string, portion []byte) error {
	if err := outboxes.CheckExport(run, portion); err != nil {
		return fmt.Errorf("one of its outboxes cannot be read: %w", err)
	}
	if r.noteRun(run); r.visitor.Outboxes == nil {
		return nil
	}
	return r.visitor.Outboxes(run, portion)
}

func (r *reader) event(data []byte) error {
	var e managers.Event
	if err := decodeJSON(data, &e); err != nil {
		return err
	}
	r.contents.Events++
	if r.visitor.Event != nil {
		r.visitor.Event(e)
	}
	return nil
}

// A Summary describes a backup to its user.
type Summary struct {
	Taken  time.Time `json:"taken"`
	Bytes  int64     `json:"bytes"`
	Models []string  `json:"models"`
	// Records counts the saved states of agents, with shards and what is set aside.
	Records int `json:"records"`
	Events  int `json:"events"`
	// Notes tell what the backup lacks and, after a restore, which agents wait.
	Notes []string `json:"notes,omitempty"`
}

// Summary describes the backup.
func (c *Contents) Summary() Summary {
	s := Summary{Taken: c.Taken, Bytes: c.Bytes, Models: []string{}, Records: c.Records, Events: c.Events, Notes: slices.Clone(c.Notes)}
	for _, d := range c.State.Deployments() {
		s.Models = append(s.Models, d.Model.Name)
	}
	return s
}
