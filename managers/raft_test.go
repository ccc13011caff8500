package managers

import (
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/consensus"
)

func TestANodeThatCannotReadACommandSaysSo(t *testing.T) {
	m := Solo(Config{Self: Node{Name: "a"}, Log: slog.New(slog.DiscardHandler)})
	defer m.Close()
	if err := (machine{replica: m.replica}).Apply([]byte("\xc8 of a later release")); !errors.Is(err, consensus.ErrUnreadable) {
		t.Fatalf("the command gives %v", err)
	}
	warnings := strings.Join(m.Status(t.Context()).Warnings, "\n")
	if !strings.Contains(warnings, "node a has stopped following") || !strings.Contains(warnings, "format 200") {
		t.Errorf("the status warns %q", warnings)
	}
	if _, err := m.Request(t.Context(), Request{Action: Hold, Model: "m"}); err == nil || !strings.Contains(err.Error(), "stopped following") {
		t.Errorf("a request gives %v", err)
	}
}
