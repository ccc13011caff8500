package xmlfile

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

func TestEncodingsAndLineEnds(t *testing.T) {
	for name, c := range map[string]struct {
		encoding          encoding.Encoding
		declared, newline string
	}{
		"UTF-8":                   {unicode.UTF8, "UTF-8", "\n"},
		"UTF-8 with a mark":       {unicode.UTF8BOM, "windows-1252", "\r\n"},
		"UTF-8 that claims 16":    {unicode.UTF8, "utf-16", "\r"},
		"UTF-16 that claims 8":    {unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "UTF-8", "\r\n"},
		"UTF-16 without any mark": {unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), "UTF-16", "\n"},
		"Windows":                 {charmap.Windows1252, "Windows-1252", "\r\n"},
		"DOS":                     {charmap.CodePage850, "IBM850", "\r\n"},
	} {
		text := `<?xml version="1.0" encoding="` + c.declared + "\"?>\n<m>\n<!--é--><a>°C\nx</a></m>\n"
		data, _ := c.encoding.NewEncoder().String(strings.ReplaceAll(text, "\n", c.newline))
		var got Element
		file, err := Open([]byte(data))
		if err == nil {
			err = file.ReadChildren(func(e *Element) bool { got = *e; return true })
		}
		if err != nil || got.Text != "°C\nx" || got.Position != (Position{3, 9}) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestUndecodableText(t *testing.T) {
	for data, want := range map[string]string{
		"<m>\xb0C</m>": "not UTF-8",
		`<?xml version="1.0" encoding="runes"?><m/>`: `unknown encoding "runes"`,
	} {
		if _, err := Open([]byte(data)); err == nil || !strings.Contains(err.Message, want) {
			t.Errorf("%q: got %v, want %s", data, err, want)
		}
	}
}
