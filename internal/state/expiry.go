package state

import (
	"encoding/binary"
	"strings"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/wire"
)

// A value without a field is kept for a rollback. Much later, a field of that name more likely means something else,
// and the value is out of date in any case.

const (
	// keepTime is as long as the state of a removed agent is kept.
	keepTime = 7 * 24 * time.Hour
	// sinceMark comes before such a value's name, to name the Unix time in seconds at which it lost its field.
	sinceMark = "\x01"
)

// withoutExpired returns saved fields without the values whose time is over, and takes out the dates of the others.
func withoutExpired(data []byte) (rest []byte, since map[string]int64) {
	r := wire.Reader{Data: data[1:]}
	for data[0] == version && len(r.Data) > 0 && r.Err == nil {
		name, body := readField(&r)
		if of, marked := strings.CutPrefix(name, sinceMark); marked {
			if since == nil {
				since = map[string]int64{}
			}
			since[of] = body.Int()
		}
	}
	if since == nil || r.Err != nil {
		return data, nil
	}
	rest, oldest := []byte{version}, time.Now().Add(-keepTime).Unix()
	for r.Data = data[1:]; len(r.Data) > 0; {
		from := r.Data
		name, _ := readField(&r)
		if date, dated := since[name]; !strings.HasPrefix(name, sinceMark) && (!dated || date >= oldest) {
			rest = append(rest, from[:len(from)-len(r.Data)]...)
		}
	}
	return rest, since
}

// withDates adds to some values the date at which each lost its field, which is now unless it is known.
func withDates(values []savedValue, since map[string]int64) []savedValue {
	for _, v := range values {
		date, dated := since[v.field]
		if !dated {
			date = time.Now().Unix()
		}
		values = append(values, savedAs(sinceMark+v.field, binary.AppendVarint(nil, date)))
	}
	return values
}
