package xmlfile

import (
	"bytes"
	"html"
	"regexp"
	"slices"
)

// UTF8 returns a file as UTF-8 that declares no other encoding. It returns one that it cannot read as it is.
func UTF8(data []byte) []byte {
	text, err := decode(data)
	if err != nil {
		return data
	}
	if at := declaration.FindSubmatchIndex(text[:min(len(text), 1024)]); at != nil && !bytes.EqualFold(text[at[2]:at[3]], []byte("UTF-8")) {
		return slices.Concat(text[:at[2]], []byte("UTF-8"), text[at[3]:])
	}
	return text
}

// A Raw is an element as it is written, whether or not it is in a comment.
type Raw struct {
	Position
	// Tag has no prefix, and Name is the XML attribute of that name.
	Tag, Name string
	// From and To are the offsets of its text, up to its first child or its end, and without white space around it.
	From, To int
}

var (
	startTag      = regexp.MustCompile(`<(?:[\w.-]+:)?([\w.-]+)((?:[^<>"']|"[^<"]*"|'[^<']*')*)>`)
	nameAttribute = regexp.MustCompile(`^(?:[^"']|"[^"]*"|'[^']*')*?\sname\s*=\s*(?:"([^"]*)"|'([^']*)')`)
	enclosed      = regexp.MustCompile(`(?s:<!\[CDATA\[.*?\]\]>|<!--.*?-->|<\?.*?\?>)`)
	markup        = regexp.MustCompile(enclosed.String() + `|[^<]+`)
	rawText       = regexp.MustCompile(`^(?:` + markup.String() + `)*`)
)

// Scan lists the elements of a file in UTF-8, which need not be good XML. It gives the text of only those with one of the tags.
func Scan(text []byte, tags ...string) (found []Raw) {
	c, comments := cursor{text: text}, Comments(text)
	for done := 0; ; {
		at := startTag.FindSubmatchIndex(text[done:])
		if at == nil {
			return found
		}
		attributes := text[done+at[4] : done+at[5]]
		e := Raw{Position: c.advance(done + at[0]), Tag: string(text[done+at[2] : done+at[3]])}
		if name := nameAttribute.FindSubmatch(attributes); name != nil {
			e.Name = html.UnescapeString(string(name[1]) + string(name[2]))
		}
		done += at[1]
		e.From, e.To = done, done
		if slices.Contains(tags, e.Tag) && !bytes.HasSuffix(attributes, []byte("/")) {
			for len(comments) > 0 && comments[0][1] < done {
				comments = comments[1:]
			}
			rest := text[done:]
			if len(comments) > 0 && comments[0][0] <= done {
				rest = text[done:comments[0][1]]
			}
			content := rawText.Find(rest)
			if after := rest[len(content):]; bytes.HasPrefix(after, []byte("<!")) || bytes.HasPrefix(after, []byte("<?")) { // it is never closed
				content = rest
			}
			e.From = done + len(content) - len(bytes.TrimLeft(content, " \t\r\n"))
			e.To = max(e.From, done+len(bytes.TrimRight(content, " \t\r\n")))
			done += len(content)
		}
		found = append(found, e)
	}
}

// Unescape returns what an element's text stands for, without its comments.
func Unescape(raw []byte) string {
	return string(bytes.TrimSpace(markup.ReplaceAllFunc(raw, func(part []byte) []byte {
		switch data, found := bytes.CutPrefix(part, []byte("<![CDATA[")); {
		case found:
			return bytes.TrimSuffix(data, []byte("]]>"))
		case part[0] == '<':
			return nil
		}
		return []byte(html.UnescapeString(string(part)))
	})))
}

// Comments returns the offsets at which the text of each comment begins and ends.
func Comments(text []byte) (spans [][2]int) {
	for _, at := range enclosed.FindAllIndex(text, -1) {
		if bytes.HasPrefix(text[at[0]:], []byte("<!--")) {
			spans = append(spans, [2]int{at[0] + len("<!--"), at[1] - len("-->")})
		}
	}
	return spans
}
