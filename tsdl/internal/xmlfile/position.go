package xmlfile

import (
	"fmt"
	"unicode/utf8"
)

// A Position counts lines and characters from 1.
type Position struct{ Line, Column int32 }

// An Error says where a file stops being usable XML.
type Error struct {
	Position
	Message string
	offset  int
}

func errorAt(text []byte, offset int, format string, args ...any) *Error {
	c := cursor{text: text}
	return &Error{c.advance(offset), fmt.Sprintf(format, args...), offset}
}

// A cursor turns rising offsets into positions, in one pass over the text.
type cursor struct {
	text         []byte
	offset       int
	line, column int32
}

func (c *cursor) advance(to int) Position {
	for ; c.offset < to; c.offset++ {
		switch b := c.text[c.offset]; {
		case b == '\n' && c.offset > 0 && c.text[c.offset-1] == '\r':
		case b == '\n', b == '\r':
			c.line, c.column = c.line+1, 0
		case utf8.RuneStart(b):
			c.column++
		}
	}
	return Position{c.line + 1, c.column + 1}
}
