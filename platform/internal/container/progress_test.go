package container

import (
	"strings"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/storage"
)

func TestProgressOfALaterVersionIsRefusedAndKept(t *testing.T) {
	const later = `{"Version":200}`
	c := newContainer(t)
	if err := c.Store.PutCheckpoint("run", []storage.Entry{{Name: progressName, Data: []byte(later)}}); err != nil {
		t.Fatal(err)
	}
	if err := c.Apply(t.Context(), emptyRun("run")); err == nil || !strings.Contains(err.Error(), "version 200") {
		t.Errorf("it gives %v", err)
	}
	c.Close()
	if kept, err := c.Store.Checkpoint("run", progressName); string(kept) != later {
		t.Errorf("it became %q, %v", kept, err)
	}
}
