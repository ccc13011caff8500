package reference

import "testing"

func TestPlainTextHasNoMarkup(t *testing.T) {
	for doc, want := range map[string]string{
		"So:\n\n```xml\n<a>[x](y) *b c*</a>\n```\n":        "So:\n\n    <a>[x](y) *b c*</a>",
		"See [the zone](calendar.md#the-zone).":            "See the zone (docs/calendar.md).",
		"[`pid`](#pid), [expr](https://expr-lang.org/#a)":  "`pid`, expr (https://expr-lang.org/#a)",
		"A *bad sample* of `v[0](x)` or a*bc*d":            "A bad sample of `v[0](x)` or a*bc*d",
		"| Name | Meaning |\n|---|---|\n| `a\\|b` | Or. |": "  Name: Meaning\n  `a|b`: Or.",
	} {
		if got := plain(doc); got != want {
			t.Errorf("%q gives %q, want %q", doc, got, want)
		}
	}
}
