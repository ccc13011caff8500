package xmlfile

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"strings"
)

const (
	maxDepth = 32
	// batchSize is roughly how much text is held as a tree at one time.
	batchSize = 32 << 10
	space     = " \t\r\n"
)

// An outline holds what etree does not tell: where the elements are.
type outline struct {
	// starts has the offset of every start tag, the root's first.
	starts []int32
	// cuts are offsets between the root's children, from its start tag's end to its end tag.
	cuts []int
	// stray is the offset of the first text directly inside the root, or zero.
	stray int
	// children counts the root's.
	children int
}

// readOutline checks the structure of a document, and leaves the inside of tags and text to etree.
func readOutline(text []byte) (*outline, *Error) {
	root, err := skipMisc(text, 0)
	if err != nil {
		return nil, err
	}
	if root == len(text) {
		return nil, errorAt(text, 0, "the file is empty; it needs a root element")
	}
	o := new(outline)
	end, err := o.scan(text, root)
	if err != nil {
		// A lost quote or a bare "<" is the likelier cause of tags that do not pair up.
		if cause := syntaxError(text, root, err.offset); cause != nil {
			return nil, cause
		}
		return nil, err
	}
	if end, err = skipMisc(text, end); err == nil && end < len(text) {
		err = errorAt(text, end, "a file has one root element, and this is a second")
	}
	return o, err
}

// scan passes over the element at the given offset, and returns where it ends.
func (o *outline) scan(text []byte, at int) (int, *Error) {
	var open []int
	for {
		rest := text[at:]
		var size int
		switch {
		case len(rest) == 0:
			last := open[len(open)-1]
			return 0, errorAt(text, last, "<%s> is never closed", tagName(text[last+1:]))
		case rest[0] != '<':
			if size = bytes.IndexByte(rest, '<'); size < 0 {
				size = len(rest)
			}
			if len(open) == 1 && o.stray == 0 {
				if words := bytes.TrimLeft(rest[:size], space); len(words) > 0 {
					o.stray = at + size - len(words)
				}
			}
		case bytes.HasPrefix(rest, []byte("<!--")):
			size = sizeThrough(rest, len("<!--"), "-->")
		case bytes.HasPrefix(rest, []byte("<?")):
			size = sizeThrough(rest, len("<?"), "?>")
		case bytes.HasPrefix(rest, []byte("<![CDATA[")):
			if size = sizeThrough(rest, len("<![CDATA["), "]]>"); len(open) == 1 && o.stray == 0 {
				o.stray = at
			}
		case bytes.HasPrefix(rest, []byte("<!")):
			return 0, errorAt(text, at, "a declaration cannot stand inside an element")
		case bytes.HasPrefix(rest, []byte("</")):
			last := open[len(open)-1]
			if got, want := tagName(rest[2:]), tagName(text[last+1:]); !bytes.Equal(got, want) {
				opened := cursor{text: text}
				return 0, errorAt(text, at, "found </%s>, but <%s> on line %d is still open", got, want, opened.advance(last).Line)
			}
			if size, open = tagSize(rest), open[:len(open)-1]; len(open) == 0 {
				o.cuts = append(o.cuts, at)
				return at + size, syntaxError(text, at, at)
			}
		case len(open) == maxDepth:
			return 0, errorAt(text, at, "elements are nested more than %d deep", maxDepth)
		default:
			if o.starts = append(o.starts, int32(at)); len(open) == 1 {
				o.children++
			}
			if size = tagSize(rest); size > 0 && rest[size-2] != '/' {
				open = append(open, at)
			}
		}
		if size == 0 {
			return 0, errorAt(text, at, "the file ends inside this tag")
		}
		at += size
		if len(o.cuts) == 0 || len(open) == 1 && at-o.cuts[len(o.cuts)-1] > batchSize {
			o.cuts = append(o.cuts, at)
		}
		if len(open) == 0 {
			return at, nil
		}
	}
}

// sizeThrough returns the length of text up to and including end, or zero if there is none.
func sizeThrough(text []byte, from int, end string) int {
	if at := bytes.Index(text[from:], []byte(end)); at >= 0 {
		return from + at + len(end)
	}
	return 0
}

// tagSize returns the length of the tag that text starts with, or zero if it does not end.
func tagSize(text []byte) int {
	var quote byte
	for i, b := range text {
		switch {
		case quote != 0 && b == quote:
			quote = 0
		case quote != 0:
		case b == '"', b == '\'':
			quote = b
		case b == '>':
			return i + 1
		}
	}
	return 0
}

func tagName(text []byte) []byte {
	for i, b := range text {
		if b <= ' ' || b == '/' || b == '>' {
			return text[:i]
		}
	}
	return text
}

// skipMisc passes over what may stand outside the root, up to an element or the end of the text.
func skipMisc(text []byte, from int) (int, *Error) {
	decoder := newDecoder(text[from:])
	for {
		at := from + int(decoder.InputOffset())
		if rest := bytes.TrimLeft(text[at:], space); len(rest) > 0 && rest[0] != '<' {
			return 0, errorAt(text, len(text)-len(rest), "text cannot stand outside the <model> element")
		}
		token, err := decoder.RawToken()
		if errors.Is(err, io.EOF) {
			return len(text), nil
		} else if err != nil {
			return 0, explain(text, from+int(decoder.InputOffset()), err)
		}
		switch token := token.(type) {
		case xml.StartElement:
			return at, nil
		case xml.EndElement:
			return 0, errorAt(text, at, "</%s> closes nothing", token.Name.Local)
		case xml.Directive:
			if bytes.Contains(token, []byte("ENTITY")) {
				return 0, errorAt(text, at, "entity definitions are not allowed; use <constant>")
			}
		}
	}
}

// syntaxError returns the first fault in the tokens that begin between two offsets, or nil.
func syntaxError(text []byte, from, to int) *Error {
	for decoder := newDecoder(text[from:]); from+int(decoder.InputOffset()) <= to; {
		if _, err := decoder.RawToken(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return explain(text, from+int(decoder.InputOffset()), err)
		}
	}
	return nil
}

// explain words an error of a decoder that stopped at the given offset.
func explain(text []byte, offset int, err error) *Error {
	message := strings.TrimPrefix(err.Error(), "xml: ")
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		message = syntax.Msg
	}
	switch {
	case strings.Contains(message, "after <"), strings.Contains(message, "invalid XML name"):
		message += `; write "&lt;" for a less-than sign`
	case strings.Contains(message, "unescaped <"):
		message += `; close the quote, or write "&lt;" for a less-than sign`
	case strings.Contains(message, "character entity"):
		message += `; write "&amp;" for an ampersand`
	}
	return errorAt(text, max(offset-1, 0), "invalid XML: %s", message)
}

func newDecoder(text []byte) *xml.Decoder {
	decoder := xml.NewDecoder(bytes.NewReader(text))
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	return decoder
}
