package key_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/platform/internal/key"
)

// FuzzLoad checks that a key is one that its file spells, and that an error repeats none of the file.
func FuzzLoad(f *testing.F) {
	f.Add("\ufeff" + sample + "\r\n")
	path := filepath.Join(f.TempDir(), "key")
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		k, err := key.Load(path)
		if err != nil {
			if !strings.HasPrefix(err.Error(), path+" does not hold a key;") {
				t.Errorf("%q gives %v", text, err)
			}
		} else if whole := k.Text()[:len(sample)-1]; !strings.Contains(strings.NewReplacer("\r", "", "\n", "").Replace(text), whole) { // the last letter has spare bits
			t.Errorf("%q gives the key %s", text, k.Text())
		}
	})
}
