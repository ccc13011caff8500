package content

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
)

// ErrDamaged says that some bytes do not have the hash that they go by.
var ErrDamaged = errors.New("it does not match its hash")

// Sum returns the name of some content: its SHA-256 in lowercase hex digits.
func Sum(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// SumOf is [Sum] for a stream. It also returns the stream's length.
func SumOf(r io.Reader) (name string, size int64, err error) {
	sum := sha256.New()
	size, err = io.Copy(sum, r)
	return hex.EncodeToString(sum.Sum(nil)), size, err
}

// ValidHash reports whether [Sum] could have returned a text.
func ValidHash(text string) bool {
	return len(text) == 2*sha256.Size && strings.Trim(text, "0123456789abcdef") == ""
}

// Short is [spec.ShortHash].
func Short(hash string) string { return spec.ShortHash(hash) }

// Checked returns a reader that ends with [ErrDamaged], in place of [io.EOF], unless what it has read has the hash.
func Checked(r io.Reader, hash string) io.Reader { return &checker{r, hash, sha256.New()} }

type checker struct {
	r    io.Reader
	want string
	sum  hash.Hash
}

func (c *checker) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	c.sum.Write(p[:n])
	if errors.Is(err, io.EOF) && hex.EncodeToString(c.sum.Sum(nil)) != c.want {
		err = fmt.Errorf("content %s: %w", Short(c.want), ErrDamaged)
	}
	return n, err
}
