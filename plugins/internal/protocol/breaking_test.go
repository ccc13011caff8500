package protocol

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestTheMessagesStillFitEarlierPlugins(t *testing.T) {
	if _, err := exec.LookPath("buf"); err != nil && os.Getenv("CI") == "true" {
		t.Fatal("buf is not installed")
	} else if err != nil {
		t.Skip("buf is not installed")
	}
	const root = "../../.."
	image := fmt.Sprintf("plugins/internal/protocol/testdata/version-%d.binpb", Version)
	// Reading them also keeps go test from answering from its cache after a change.
	for _, path := range []string{"buf.yaml", "plugins/internal/pb/plugin.proto", image} {
		if _, err := os.ReadFile(filepath.Join(root, path)); err != nil {
			t.Fatalf("%v\nFor a new version, run: buf build --exclude-source-info -o %s", err, image)
		}
	}
	cmd := exec.CommandContext(t.Context(), "buf", "breaking", "--against", image)
	cmd.Dir = root
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("buf breaking: %v\n%sWithin version %d of the protocol, messages and fields may only be added.", err, output, Version)
	}
}
