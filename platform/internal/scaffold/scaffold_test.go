package scaffold

import (
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/plugins/launcher"
)

func goCommand(t *testing.T, dir string, args ...string) string {
	t.Helper()
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOPROXY=off", "GOFLAGS=-buildvcs=false")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("go %s: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func TestANewPluginWorksAsItIs(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "my plugin")
	if err := Write(dir); err != nil {
		t.Fatal(err)
	}
	modules := strings.Fields(goCommand(t, dir, "list", "-deps", "-f", "{{with .Module}}{{if .Indirect}}{{.Path}}{{end}}{{end}}"))
	if slices.Sort(modules); !slices.Equal(slices.Compact(modules), linked) {
		t.Errorf("a plugin links %q; update the list in module.go", modules)
	}
	if out := goCommand(t, dir, "test", "-v", "./..."); !strings.Contains(out, "--- PASS: TestSmooth") {
		t.Errorf("go test printed:\n%s", out)
	}

	// Go's own shared-object plugins would refuse a dependency that differs from the host's.
	other := filepath.Join(t.TempDir(), "run")
	if err := os.CopyFS(other, os.DirFS(goCommand(t, dir, "list", "-m", "-f", "{{.Dir}}", "github.com/oklog/run"))); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(other, "later.go"), []byte("package run\n\nvar Later = true\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	goCommand(t, dir, "mod", "edit", "-replace", "github.com/oklog/run="+other)
	t.Setenv("GOCACHE", goCommand(t, dir, "env", "GOCACHE"))
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	p, err := launcher.Load(t.Context(), dir, slog.New(slog.NewTextHandler(t.Output(), nil)))
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	if p.Name() != "my plugin" || !slices.Equal(p.Names(), []string{"smooth"}) {
		t.Errorf("%s has the classes %q", p.Name(), p.Names())
	}
}

func TestNothingIsOverwritten(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "model.xml"), []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	err := Write(dir)
	entries, _ := os.ReadDir(dir)
	model, _ := os.ReadFile(filepath.Join(dir, "model.xml"))
	if err == nil || !strings.Contains(err.Error(), "model.xml already exists") || len(entries) != 1 || string(model) != "mine" {
		t.Errorf("got %v, and left %v", err, entries)
	}
}
