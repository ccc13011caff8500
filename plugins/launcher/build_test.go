package launcher

import (
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

func writeFiles(t *testing.T, dir string, files map[string]string) string {
	for name, text := range files {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return dir
}

// useCache moves the user's cache folder, but not the go command's.
func useCache(t *testing.T, dir string) {
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	must(t, err)
	t.Setenv("GOCACHE", strings.TrimSpace(string(goCache)))
	for _, key := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		t.Setenv(key, dir)
	}
	t.Setenv("GOTOOLCHAIN", "local")
}

// wordModule returns a program that prints a word from another package.
func wordModule(t *testing.T) string {
	return writeFiles(t, t.TempDir(), map[string]string{
		"go.mod":       "module m\ngo 1.20\n",
		"main.go":      "package main\nimport \"m/word\"\nfunc main() { print(word.Word) }\n",
		"word/word.go": "package word\nconst Word = \"old\"\n",
	})
}

func built(t *testing.T, source string) *program {
	t.Helper()
	p, err := openProgram(t.Context(), source, slog.New(slog.DiscardHandler))
	must(t, err)
	t.Cleanup(func() { must(t, p.close()) })
	return p
}

func wantWord(t *testing.T, p *program, want string) {
	t.Helper()
	path, err := p.locate()
	must(t, err)
	if got, err := exec.Command(path).CombinedOutput(); err != nil || string(got) != want {
		t.Errorf("the program printed %q, %v; want %q", got, err, want)
	}
}

func TestBuildsAreSharedRenewedAndKeptWhileInUse(t *testing.T) {
	useCache(t, t.TempDir())
	source := wordModule(t)
	var old [3]*program
	var builders sync.WaitGroup
	for i := range old {
		builders.Go(func() { old[i] = built(t, source) })
	}
	if builders.Wait(); t.Failed() || !os.SameFile(old[0].info, old[1].info) || !os.SameFile(old[0].info, old[2].info) {
		t.Fatal("unchanged source was not built exactly once")
	}
	must(t, old[1].close())
	writeFiles(t, source, map[string]string{"word/word.go": "package word\nconst Word = \"new\"\n"})
	wantWord(t, built(t, source), "new")
	wantWord(t, old[0], "old")
	if _, err := os.Stat(old[1].path); err == nil {
		t.Error("a version that nobody uses was kept")
	}

	cache, err := openCache()
	must(t, err)
	target := cache.shelf(source).target()
	must(t, os.Chtimes(target, time.Time{}, time.Now().Add(-2*shelfLife)))
	cache.sweep()
	if _, err := os.Stat(target); err == nil {
		t.Error("an old build was kept")
	}
	wantWord(t, old[2], "old")
}

func TestWithoutACacheFolderATemporaryOneIsUsed(t *testing.T) {
	source, temp := wordModule(t), t.TempDir()
	useCache(t, filepath.Join(source, "go.mod"))
	t.Setenv("TMPDIR", temp)
	t.Setenv("TMP", temp)
	p := built(t, source)
	if wantWord(t, p, "old"); !strings.HasPrefix(p.path, temp) {
		t.Errorf("it was built as %s", p.path)
	}
}

func TestFailedBuildsSayWhy(t *testing.T) {
	useCache(t, t.TempDir())
	source := writeFiles(t, wordModule(t), map[string]string{"main.go": "package main\nfunc main() { missing() }\n"})
	wantError(t, loadError(t, source), "go build failed in "+source, "main.go:2:15: undefined: missing")
	wantError(t, loadError(t, filepath.Join(source, "word")), "is not package main")
	t.Setenv("PATH", "")
	wantError(t, loadError(t, source), "there is no go command on the PATH")
}

func TestFind(t *testing.T) {
	dir := writeFiles(t, t.TempDir(), map[string]string{
		"README.md": "", "b/main.go": "", "b/part/part.go": "", "data/log.csv": "", "tests/a_test.go": "", ".hidden/main.go": "",
	})
	program, source := filepath.Join(dir, "a.exe"), filepath.Join(dir, "b")
	must(t, os.WriteFile(program, nil, 0o700))
	for folder, want := range map[string][]string{dir: {program, source}, source: {source}, program: {program}} {
		if got, err := Find(folder); err != nil || !slices.Equal(got, want) {
			t.Errorf("found %q, %v; want %q", got, err, want)
		}
	}
	_, err := Find(filepath.Join(dir, "absent"))
	wantError(t, err, "absent")
}
