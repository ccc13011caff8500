package file

import (
	"math"
	"testing"
	"time"
)

func TestJSONLWrite(t *testing.T) {
	for form, stamp := range map[string]string{"seconds": `"time":0.5,`, "iso": `"time":"1970-01-01T00:00:00.5Z",`, "none": ""} {
		w := startWriter(t, jsonlWriteClass, t.TempDir(), params("time="+form)...)
		w.row(time.Second/2, math.NaN(), `"`)
		w.Set("x", 2.0)
		w.Step(0)
		w.expect("out", "{"+stamp+`"x":"NaN","s":"\""}`+"\n{"+stamp+`"x":2}`+"\n")
	}
}
