package cli

import (
	"os"
	"runtime/debug"
)

// keepHeapTight lets the heap grow by two fifths between collections, where Go lets it double, unless
// the user has chosen otherwise. Steps allocate nothing, so this costs time only while a large
// model loads. It returns a function that undoes it.
func keepHeapTight() func() {
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	before := debug.SetGCPercent(40)
	return func() { debug.SetGCPercent(before) }
}
