package api

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container"
)

const streamType = "application/x-ndjson"

// stream answers with one JSON value a line. An error after the first send is the last line.
func stream[T any](w http.ResponseWriter, appendLines func([]byte, *T) []byte, produce func(send func([]T) error) error) {
	control, begun := http.NewResponseController(w), false
	var lines []byte
	err := produce(func(items []T) error {
		if !begun {
			w.Header().Set("Content-Type", streamType)
		}
		begun, lines = true, lines[:0]
		for i := range items {
			lines = appendLines(lines, &items[i])
		}
		if _, err := w.Write(lines); err != nil {
			return err
		}
		return control.Flush()
	})
	switch {
	case begun && errors.Is(err, context.Canceled): // if its token has ended, the server says so
	case err != nil && begun:
		_ = json.NewEncoder(w).Encode(problem{Error: err.Error()}) // the client may be what failed
	case err != nil:
		respondError(w, err)
	}
}

func appendTraced(b []byte, m *managers.Traced) []byte {
	line, _ := json.Marshal(m) // it holds only text and times of this era
	return append(append(b, line...), '\n')
}

// appendUpdate writes each sample as a [Sample] would be written, several times faster.
func appendUpdate(b []byte, u *container.Update) []byte {
	quote := func(text string) []byte { return agents.Value{Type: agents.String, Text: text}.AppendJSON(nil) }
	agent := quote(u.Agent)
	var attribute string
	var quoted []byte
	for i, s := range u.Samples {
		b = append(append(append(b, `{"agent":`...), agent...), `,"attributes":{`...)
		for j := range s.Readings {
			r := &s.Readings[j]
			if j > 0 {
				b = append(b, ',')
			}
			if quoted == nil || r.Attribute != attribute {
				attribute, quoted = r.Attribute, quote(r.Attribute)
			}
			b = r.Value.AppendJSON(append(append(b, quoted...), `:{"value":`...))
			b = append(b, `,"time":"`...)
			if r.Date != 0 {
				b = append(time.Unix(0, r.Date).UTC().AppendFormat(b, time.RFC3339Nano), `","arrived":"`...)
			}
			b = time.Unix(0, r.Time).UTC().AppendFormat(b, time.RFC3339Nano)
			b = append(append(append(b, `","quality":"`...), qualityOf(r)...), '"')
			if r.Forced {
				b = append(b, `,"forced":true`...)
			}
			b = append(b, '}')
		}
		if b = append(b, '}'); u.Gap && i == 0 {
			b = append(b, `,"gap":true`...)
		}
		b = append(b, "}\n"...)
	}
	return b
}
