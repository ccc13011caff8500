package launcher

import (
	"log/slog"
	"testing"
)

func TestSourceHashFollowsOnlyWhatIsBuilt(t *testing.T) {
	useCache(t, t.TempDir())
	hash := func(changes map[string]string) string {
		sum, err := SourceHash(t.Context(), writeFiles(t, wordModule(t), changes))
		must(t, err)
		return sum
	}
	plain := hash(nil)
	if hash(map[string]string{"word/word.go": "package word\r\nconst Word = \"old\"\r\n", "model.xml": "<model/>", "main_test.go": "package main\n"}) != plain {
		t.Error("another folder, other line ends, a model or a test changes the hash")
	}
	for name, text := range map[string]string{
		"word/word.go":      "package word\nconst Word = \"new\"\n",
		"word/own_arm64.go": "package word\n",
		"go.mod":            "module m\ngo 1.21\n",
	} {
		if hash(map[string]string{name: text}) == plain {
			t.Errorf("%s does not change the hash", name)
		}
	}
}

func TestABuildTellsItsPlatform(t *testing.T) {
	useCache(t, t.TempDir())
	source := wordModule(t)
	path, claim, err := Build(t.Context(), source, Platform, slog.New(slog.DiscardHandler))
	must(t, err)
	defer claim.Close()
	if got, err := PlatformOf(path); err != nil || got != Platform {
		t.Errorf("got %q, %v", got, err)
	}
	_, _, err = Build(t.Context(), source, "linux/abacus", slog.New(slog.DiscardHandler))
	wantError(t, err, "linux/abacus")
	_, err = PlatformOf(source + "/main.go")
	wantError(t, err, "not a program that Go has built")
}
