package xmlfile

import (
	"bytes"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
)

var declaration = regexp.MustCompile(`^\s*<\?xml\s[^>]*?encoding\s*=\s*["']([^"']*)["']`)

// decode converts a file to UTF-8. The bytes count for more than the declaration, because editors
// change a file's encoding without changing what it declares.
func decode(data []byte) ([]byte, *Error) {
	var from encoding.Encoding
	data, marked := bytes.CutPrefix(data, []byte("\xef\xbb\xbf"))
	switch {
	case marked, len(data) < 2:
	case data[0] == 0xff && data[1] == 0xfe, data[0] != 0 && data[1] == 0:
		from = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case data[0] == 0xfe && data[1] == 0xff, data[0] == 0 && data[1] != 0:
		from = unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	default:
		match := declaration.FindSubmatch(data[:min(len(data), 1024)])
		if match == nil || strings.HasPrefix(strings.ToLower(string(match[1])), "utf") {
			break
		}
		if from = encodingNamed(string(match[1])); from == nil {
			return nil, errorAt(data, 0, "unknown encoding %q; save the file as UTF-8", match[1])
		}
	}
	if from != nil {
		text, err := from.NewDecoder().Bytes(data)
		if err != nil {
			return nil, errorAt(data, 0, "the text cannot be decoded: %v", err)
		}
		return text, nil
	}
	if utf8.Valid(data) {
		return data, nil
	}
	for at := 0; ; {
		r, size := utf8.DecodeRune(data[at:])
		if r == utf8.RuneError && size == 1 {
			return nil, errorAt(data, at, `the text is not UTF-8; save it as UTF-8, or name its encoding, as in <?xml version="1.0" encoding="windows-1252"?>`)
		}
		at += size
	}
}

// encodingNamed returns nil for an unknown name.
func encodingNamed(name string) encoding.Encoding {
	if e, err := htmlindex.Get(name); err == nil {
		return e
	}
	e, _ := ianaindex.IANA.Encoding(name)
	return e
}
