package lane

import (
	"github.com/tsdlplatform/tsdl-platform/internal/cell"
	"github.com/tsdlplatform/tsdl-platform/internal/instant"
	"github.com/tsdlplatform/tsdl-platform/internal/keyed"
	"github.com/tsdlplatform/tsdl-platform/internal/wire"
)

// A preview tells keyed members which keys a feed is about to bring. It changes nothing but their speed.
type preview struct {
	// key is the attribute that holds the keys of members, which read it or have it passed on by each other.
	key     int32
	members []*member
	// large lists those of them for which it pays.
	large []keyed.Fetcher
	// keys are those of the feed's next samples, and left counts the samples until it looks ahead again.
	keys []keyed.Print
	left int
}

// previewSize is how many samples a preview looks ahead. The first few come too soon for their keys to be fetched.
const previewSize = 256

// findPreviews gives one to each feed that has the keys of some members.
func (l *Lane) findPreviews() {
	origins := map[*member]*input{}
	for i := range l.members {
		m := &l.members[i]
		k := m.in.Spec.Keyed
		if k == nil || m.outside {
			continue
		}
		key := &m.inputs[k.Keys[0]]
		if from := key.from.member; from != nil && int(key.attribute) == len(from.cells)-1 {
			key = origins[from]
		}
		if key == nil || key.from.feed == nil || key.view != nil {
			continue
		}
		f := key.from.feed
		if origins[m] = key; f.preview == nil {
			f.preview = &preview{key: key.attribute}
		}
		if f.preview.key == key.attribute {
			f.preview.members = append(f.preview.members, m)
		}
	}
}

// advance is called before each of the feed's samples is taken.
func (p *preview) advance(f *feed) {
	if p.left == 0 {
		p.lookAhead(f)
	}
	for _, group := range p.large {
		group.Fetch(p.keys[len(p.keys)-p.left:])
	}
	p.left--
}

// lookAhead finds the keys of the next samples in the feed's chunk, up to one that is unusual.
func (p *preview) lookAhead(f *feed) {
	p.large, p.keys, p.left = p.large[:0], p.keys[:0], previewSize
	for _, m := range p.members {
		if group, ok := m.in.Agent.(keyed.Fetcher); ok && m.state == Running && group.Large() {
			p.large = append(p.large, group)
		}
	}
	if len(p.large) == 0 {
		return
	}
	data := wire.Reader{Data: f.data.Data}
	for flags := f.flags; ; {
		key, _ := scanSample(&data, flags, f.cells, int(p.key))
		p.keys = append(p.keys, keyed.ReadPrint(&wire.Reader{Data: key}, f.cells[p.key].Kind))
		instant.Read(&data)
		if flags = data.Byte(); len(p.keys) == previewSize || data.Err != nil || flags&^sampleDated != 0 {
			break
		}
	}
	p.left = len(p.keys)
}

// scanSample passes over the values of a sample. It returns one attribute's, still encoded, and a bit for each of the first 63
// that the sample has. The value is nil if that attribute is not among them. A sample with a later attribute, or a forced one, fails the reader.
func scanSample(data *wire.Reader, flags byte, cells []cell.Cell, wanted int) (value []byte, present uint64) {
	if flags&sampleDated != 0 {
		data.Int()
	}
	d := data.Data
	for at := 0; at < len(d); {
		attribute := uint(d[at]>>1) - 1
		if d[at] == 0 {
			data.Data = d[at+1:]
			return value, present
		}
		if d[at] >= 0x80 || attribute >= uint(len(cells)) {
			break
		}
		rest := d[at+1:]
		size := cell.ValueSize(rest, cells[attribute].Kind)
		if attribute == uint(wanted) {
			value = rest[:size]
		}
		at, present = at+1+size, present|1<<attribute
	}
	data.Fail()
	return nil, 0
}
