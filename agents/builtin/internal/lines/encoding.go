package lines

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	utf16 "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/unicode/norm"
)

const byteOrderMark = "\uFEFF"

// Encoding finds an encoding by name. Without a name it returns nil, which means to detect it.
func Encoding(name string) (encoding.Encoding, error) {
	if name == "" {
		return nil, nil
	}
	if e, err := htmlindex.Get(name); err == nil {
		return e, nil
	}
	if e, err := ianaindex.IANA.Encoding(name); err == nil && e != nil {
		return e, nil
	}
	return nil, fmt.Errorf("%q is not a known encoding; examples are utf-8, utf-16, windows-1251, macintosh, shift_jis and gbk", name)
}

// decode turns a file's bytes into text. It also returns how many bytes come before the text if
// the rest is unchanged, so that the file can be entered at any offset, and otherwise -1.
func decode(raw io.Reader, named encoding.Encoding) (io.Reader, int64, error) {
	in, skipped := bufio.NewReader(raw), int64(0)
	if bytes.HasPrefix(peek(in), []byte("\x1f\x8b")) {
		unpacked, err := gzip.NewReader(in)
		if err != nil {
			return nil, 0, err
		}
		in, skipped = bufio.NewReader(unpacked), -1
	}
	head := peek(in)
	switch marked := detect(head); {
	case bytes.HasPrefix(head, []byte("PK\x03\x04")), bytes.HasPrefix(head, []byte("\xd0\xcf\x11\xe0")):
		return nil, 0, errors.New("it is a workbook or an archive, not text; save it as CSV")
	case bytes.HasPrefix(head, []byte(byteOrderMark)):
		n, err := in.Discard(len(byteOrderMark))
		if skipped == 0 {
			skipped = int64(n)
		}
		return in, skipped, err
	case marked != nil:
		return marked.NewDecoder().Reader(in), -1, nil
	case named != nil:
		return named.NewDecoder().Reader(in), -1, nil
	}
	return in, skipped, nil
}

// peek returns the first bytes, and waits for no more than any useful file has.
func peek(in *bufio.Reader) []byte {
	_, _ = in.Peek(2) // an error comes again with the next read
	head, _ := in.Peek(in.Buffered())
	return head
}

// detect recognizes UTF-16 and UTF-32, by their mark or by the zero bytes of ASCII characters.
func detect(head []byte) encoding.Encoding {
	var zeros [2]int
	for i, c := range head {
		if c == 0 {
			zeros[i%2]++
		}
	}
	mostly := func(i int) bool { return zeros[i] > len(head)/4 && zeros[1-i] <= zeros[i]/8 }
	switch {
	case bytes.HasPrefix(head, []byte("\xff\xfe\x00\x00")), bytes.HasPrefix(head, []byte("\x00\x00\xfe\xff")):
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	case bytes.HasPrefix(head, []byte("\xff\xfe")), bytes.HasPrefix(head, []byte("\xfe\xff")), mostly(1):
		return utf16.UTF16(utf16.LittleEndian, utf16.UseBOM)
	case mostly(0):
		return utf16.UTF16(utf16.BigEndian, utf16.UseBOM)
	}
	return nil
}

// errEncoding says that text is in an encoding that cannot be told from others.
var errEncoding = errors.New(`the text is neither UTF-8 nor Western European; set the parameter "encoding", for example to windows-1251, macintosh, shift_jis or gbk`)

// UTF8 returns text as it is if that is UTF-8, and otherwise reads it as Windows-1252.
func UTF8(text []byte) ([]byte, error) {
	if utf8.Valid(text) {
		return text, nil
	}
	decoded, err := charmap.Windows1252.NewDecoder().Bytes(text)
	if err == nil && !western(text) {
		err = errEncoding
	}
	return decoded, err
}

// Text is like [UTF8], and gives text that looks alike the same bytes: accents are composed, and
// no-break spaces become spaces. Space at either end is removed.
func Text(text []byte) (string, error) {
	text, err := UTF8(text)
	plain := strings.Map(func(r rune) rune {
		if r == '\u00a0' || r == '\u202f' {
			return ' '
		}
		return r
	}, norm.NFC.String(string(text)))
	return strings.TrimFunc(plain, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' }), err
}

// western reports whether text makes sense in Windows-1252, where bytes beyond ASCII are accents
// and signs scattered among ASCII letters. In other scripts they come in runs.
func western(text []byte) bool {
	letter := func(i int) bool { return i >= 0 && i < len(text) && 'a' <= text[i]|0x20 && text[i]|0x20 <= 'z' }
	run := 0
	for i, c := range text {
		if run++; c < utf8.RuneSelf || c == 0xa0 {
			run = 0
			continue
		}
		r := charmap.Windows1252.DecodeByte(c)
		inWord := letter(i-1) && letter(i+1)
		switch {
		case r == utf8.RuneError, run > 3:
			return false
		case run > 1 && !letter(i-run) && !letter(i+1):
			return false
		case inWord && c < 0xa0 && !strings.ContainsRune("’–—šžœ", r):
			return false
		}
	}
	return true
}
