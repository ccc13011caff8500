// Package senttable gives a built-in class the bytes of a table that was sent along with its model,
// in place of the file that its parameter names.
package senttable

import (
	"path/filepath"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// MaxSize bounds a table's file. It leaves room for the 4 MiB of text that the classes take, in any encoding.
const MaxSize = 16 << 20

// mark begins the memo that carries the bytes into Declare.
const mark = "\x00sent table\x00"

// ReadBy reports whether a built-in class reads its whole file when the model is checked, and never again.
func ReadBy(class string) bool { return class == "table" || class == "lookup" }

// Path returns the file that such a class would read with some parameters, or nothing.
func Path(class string, params []agents.Param) string {
	for i := 0; ReadBy(class) && i < len(params); i++ {
		if params[i].Name == "path" {
			return params[i].Value
		}
	}
	return ""
}

// Of returns the path of an agent's table from the folder of the model's own file, with forward slashes.
// It is empty unless the agent names a table by a relative path.
func Of(class string, params []agents.Param, shape *agents.Shape, model string) string {
	name := Path(class, params)
	if name == "" || filepath.IsAbs(name) {
		return ""
	}
	path := shape.Files.Path(name)
	if folder, err := filepath.Abs(filepath.Dir(model)); err == nil && filepath.IsAbs(path) {
		path, _ = filepath.Rel(folder, path) // on another volume, it is no table of the model's
	}
	return filepath.ToSlash(path)
}

// Give puts a table in a shape that is about to be declared.
func Give(s *agents.Shape, table []byte) { s.Memo = mark + string(table) }

// Take removes the table from a shape, and returns nil if it has none.
func Take(s *agents.Shape) []byte {
	table, given := strings.CutPrefix(s.Memo, mark)
	if !given {
		return nil
	}
	s.Memo = ""
	return append([]byte{}, table...)
}
