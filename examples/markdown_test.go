package examples_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/internal/harness/platformtest"
)

// A page is a Markdown file of the manual or of an example.
type page struct {
	// path starts at the checkout's root.
	path string
	// prose is the text outside the blocks.
	prose  string
	blocks []block
}

// A block is fenced text.
type block struct {
	language, text string
	// file is the name with which the text before the block ends, as in "Save this as `model.xml`:".
	file string
}

var (
	fenced    = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	namesFile = regexp.MustCompile("`([\\w/-]+\\.\\w+)`:\\s*$")
)

func readPage(t *testing.T, path string) page {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(platformtest.Root(t), path))
	if err != nil {
		t.Fatal(err)
	}
	text := strings.ReplaceAll(string(data), "\r\n", "\n")
	between := fenced.Split(text, -1)
	p := page{path: path, prose: strings.Join(between, "")}
	for i, match := range fenced.FindAllStringSubmatch(text, -1) {
		b := block{language: match[1], text: match[2]}
		if name := namesFile.FindStringSubmatch(between[i]); name != nil {
			b.file = name[1]
		}
		p.blocks = append(p.blocks, b)
	}
	return p
}

// pages returns the README, the manual and the examples' READMEs.
func pages(t *testing.T) (all []page) {
	t.Helper()
	root := platformtest.Root(t)
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/internals/*.md", "examples/*.md", "examples/*/*.md"} {
		paths, _ := filepath.Glob(filepath.Join(root, pattern))
		if len(paths) == 0 {
			t.Fatalf("no page matches %s", pattern)
		}
		for _, path := range paths {
			all = append(all, readPage(t, path[len(root)+1:]))
		}
	}
	return all
}

// shown returns the output that an example's README shows in a text block.
func shown(t *testing.T, example string) string {
	t.Helper()
	for _, b := range readPage(t, filepath.Join("examples", example, "README.md")).blocks {
		if b.language == "text" {
			return b.text
		}
	}
	t.Fatalf("the README of %s shows no output", example)
	return ""
}

var (
	shellWord = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|[^\s'"])+`)
	quoted    = regexp.MustCompile(`'([^']*)'|"([^"]*)"`)
)

// words splits a command line as a shell does, up to any comment.
func words(line string) (list []string) {
	for _, word := range shellWord.FindAllString(strings.ReplaceAll(line, "go run ./platform ", "platform "), -1) {
		if strings.HasPrefix(word, "#") {
			break
		}
		list = append(list, quoted.ReplaceAllString(word, "$1$2"))
	}
	return list
}
