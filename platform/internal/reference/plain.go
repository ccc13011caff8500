package reference

import (
	"regexp"
	"strings"
)

// inline matches code, a link and an emphasised phrase. Code comes first, so that nothing inside it counts as markup.
var inline = regexp.MustCompile("`[^`]+`" + `|\[([^\]]+)\]\(([^)\s]+)\)|\B\*(\pL[\pL ]*\pL)\*\B`)

// plain turns the Markdown of a class's description into text for a terminal. Examples are indented,
// and a table becomes a list. Backticks stay, since they tell a name from a word.
func plain(doc string) string {
	var lines []string
	fenced := false
	for line := range strings.SplitSeq(strings.TrimSpace(doc), "\n") {
		switch {
		case strings.HasPrefix(line, "```"):
			fenced = !fenced
		case fenced:
			lines = append(lines, "    "+line)
		case strings.HasPrefix(line, "|-"): // the rule under a table's head
		case strings.HasPrefix(line, "| "):
			first, rest, _ := strings.Cut(plainLine(strings.Trim(line, "| ")), " | ")
			lines = append(lines, strings.ReplaceAll("  "+first+": "+strings.ReplaceAll(rest, " | ", "; "), `\|`, "|"))
		default:
			lines = append(lines, plainLine(line))
		}
	}
	return strings.Join(lines, "\n")
}

func plainLine(line string) string {
	return inline.ReplaceAllStringFunc(line, func(markup string) string {
		parts := inline.FindStringSubmatch(markup)
		text, target, emphasised := parts[1], parts[2], parts[3]
		page, _, _ := strings.Cut(target, "#")
		switch {
		case emphasised != "":
			return emphasised
		case text == "":
			return markup
		case page == "":
			return text
		case strings.Contains(target, "://"):
			return text + " (" + target + ")"
		}
		return text + " (docs/" + page + ")"
	})
}
