package protocol

import (
	"encoding/json"
	"io"
	"log/slog"
	"strings"
	"time"
)

// A plugin's log records go to its standard error, so that they stay in order with what it prints
// there and outlast a crash. Each is a line of RecordMark and a JSON object.
const (
	RecordMark = "\x1e"
	// LevelKey names the environment variable that holds the lowest level that the platform logs.
	LevelKey = "TSDL_PLUGIN_LOG_LEVEL"
)

// NewLogHandler returns a handler that writes what [DecodeRecord] reads.
func NewLogHandler(w io.Writer, level slog.Level) slog.Handler {
	return slog.NewJSONHandler(marker{w}, &slog.HandlerOptions{Level: level, ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		switch a.Value.Kind() {
		case slog.KindAny, slog.KindDuration, slog.KindFloat64: // JSON would lose or refuse these
			return slog.String(a.Key, a.Value.String())
		default:
			return a
		}
	}})
}

type marker struct{ io.Writer }

func (m marker) Write(record []byte) (int, error) {
	n, err := m.Writer.Write(append([]byte(RecordMark), record...))
	return max(n-len(RecordMark), 0), err
}

// DecodeRecord reads what follows a [RecordMark], and reports whether it is a record.
func DecodeRecord(text string) (slog.Record, bool) {
	d := json.NewDecoder(strings.NewReader(text))
	d.UseNumber()
	if !json.Valid([]byte(text)) {
		return slog.Record{}, false
	}
	object := decodeLogValue(d)
	if object.Kind() != slog.KindGroup {
		return slog.Record{}, false
	}
	// The handler starts each record with its time, if it has one, its level and its message.
	attrs, record := object.Group(), slog.Record{Time: time.Now()}
	if len(attrs) > 0 && attrs[0].Key == slog.TimeKey {
		attrs = attrs[1:]
	}
	if len(attrs) < 2 || record.Level.UnmarshalText([]byte(attrs[0].Value.String())) != nil {
		return slog.Record{}, false
	}
	record.Message = attrs[1].Value.String()
	record.AddAttrs(attrs[2:]...)
	return record, true
}

// decodeLogValue reads valid JSON, and keeps the order of an object's members.
func decodeLogValue(d *json.Decoder) slog.Value {
	token, _ := d.Token()
	if number, ok := token.(json.Number); ok {
		if n, err := number.Int64(); err == nil {
			return slog.Int64Value(n)
		}
	}
	if _, nested := token.(json.Delim); !nested {
		return slog.AnyValue(token)
	}
	var attrs []slog.Attr
	for d.More() {
		var key string
		if token == json.Delim('{') {
			key = decodeLogValue(d).String()
		}
		attrs = append(attrs, slog.Attr{Key: key, Value: decodeLogValue(d)})
	}
	_, _ = d.Token()
	return slog.GroupValue(attrs...)
}
