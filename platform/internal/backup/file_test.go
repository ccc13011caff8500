package backup

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/storage"
)

func sample(t testing.TB) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/version-1.backup")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func refusal(data []byte) string {
	if _, err := Read(bytes.NewReader(data), Visitor{}); err != nil {
		return err.Error()
	}
	return ""
}

// rewrite returns the sample as this release writes it, after more has had its turn.
func rewrite(t *testing.T, more func(*Writer) error) []byte {
	t.Helper()
	contents, err := Read(bytes.NewReader(sample(t)), Visitor{})
	if err != nil {
		t.Fatal(err)
	}
	var file bytes.Buffer
	w := NewWriter(&file, contents.Header, contents.State)
	_ = w.Close(more(w)) // the callers look at the file
	return file.Bytes()
}

func TestEveryCutAndEveryChangedByteIsRefused(t *testing.T) {
	whole := sample(t)
	if cause := refusal(whole); cause != "" {
		t.Fatal(cause)
	}
	for i := 1; i < len(whole); i++ {
		if i > 100 && i < len(whole)-100 && i%97 != 0 { // the middle is all alike
			continue
		}
		if cause := refusal(whole[:i]); !strings.Contains(cause, "cut short") {
			t.Errorf("cut at %d: %q", i, cause)
		}
		changed := slices.Clone(whole)
		changed[i] ^= 1 << (i % 8)
		if cause := refusal(changed); cause == "" || i > len(Magic) && !strings.Contains(cause, "damaged") {
			t.Errorf("changed at %d: %q", i, cause)
		}
	}
}

func TestOtherFilesAreRefusedWithTheCause(t *testing.T) {
	whole := sample(t)
	for cause, data := range map[string][]byte{
		"it is empty":       nil,
		"not a backup":      []byte("<model/>"),
		"version 2":         slices.Concat([]byte(Magic+"\x02"), whole[len(Magic)+1:]),
		"line ends":         bytes.ReplaceAll(whole, []byte("\n"), []byte("\r\n")),
		"follows its end":   slices.Concat(whole, whole),
		"the disk is gone":  rewrite(t, func(*Writer) error { return errors.New("the disk is gone") }),
		"lacks the content": rewrite(t, func(*Writer) error { return nil }),
		"later release":     rewrite(t, func(w *Writer) error { return w.entry(99, "", nil) }),
		"cannot be read":    rewrite(t, func(w *Writer) error { return w.Record("run", storage.Bundle{Entry: storage.Entry{Name: "agent/x"}}) }),
		"malformed":         rewrite(t, func(w *Writer) error { return w.Content("another hash", 1, strings.NewReader("x")) }),
	} {
		if got := refusal(data); !strings.Contains(got, cause) {
			t.Errorf("got %q, want %q", got, cause)
		}
	}
}

func inBlocks(stream []byte) []byte {
	var file bytes.Buffer
	w := newBlockWriter(&file)
	_, _ = w.Write(stream) // a buffer takes all
	_ = w.close(nil)
	return file.Bytes()
}

func streamOf(file []byte) ([]byte, error) {
	r, err := newBlockReader(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}

func TestBlocksKeepTheirOrder(t *testing.T) {
	stream := make([]byte, 3*maxBlock)
	_, _ = rand.NewChaCha8([32]byte{}).Read(stream) // it cannot fail
	file := inBlocks(stream)
	if got, err := streamOf(file); err != nil || !bytes.Equal(got, stream) {
		t.Fatalf("got %d bytes: %v", len(got), err)
	}
	const first, size = len(Magic) + 1, blockHead + maxBlock + 32
	if _, err := streamOf(slices.Delete(file, first+size, first+2*size)); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("without its second block: %v", err)
	}
}

// The fuzzer could not get past the checksums, so its input is tried inside sound blocks too.
func FuzzRead(f *testing.F) {
	stream, err := streamOf(sample(f))
	if err != nil {
		f.Fatal(err)
	}
	f.Add(stream)
	f.Add(sample(f))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, file := range [][]byte{data, inBlocks(data)} {
			if contents, err := Read(bytes.NewReader(file), Visitor{}); err == nil && contents.Summary().Bytes != int64(len(file)) {
				t.Errorf("%d bytes are accepted, of %d", contents.Bytes, len(file))
			}
		}
	})
}
