package dashboard_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/internal/harness/platformtest"
)

const editedModel = `<model name="m">
  <include>part.xml</include>
  <agent name="gain" class="expr" period="50ms">
    <parameter name="value">41</parameter>
  </agent>
</model>`

// replace types over the first occurrence of a text in the editor.
func (p *page) replace(old, keys string) {
	p.t.Helper()
	p.await(fmt.Sprintf(`(e => {
		const at = e?.value.indexOf(%[1]q);
		return at >= 0 && (e.focus(), e.setSelectionRange(at, at + %[1]q.length), true);
	})(document.querySelector('.code textarea'))`, old))
	p.press(keys)
}

func TestEdit(t *testing.T) {
	shell := platformtest.New(t)
	shell.Write("part.xml", "<?xml version='1.0' encoding='windows-1252'?>\r\n"+
		"<model><agent name='unit' class='expr' period='50ms'><parameter name='value'>'\xb0C'</parameter></agent></model>")
	_, link := runModel(t, shell, editedModel)
	p := openDashboard(t, link)
	p.click(`a[href^="#/edit"]`)
	p.awaitText(".verdict", "Up to date")

	p.replace("50ms", "&lt;img>")
	p.awaitText(`.code-line.wrong[data-line="3"] .code-message`, "<img>")
	p.awaitText(".diagnostics", "m.xml:3:")
	p.await(`document.querySelector('.apply').ariaDisabled === 'true' && !document.querySelector('main img')`)
	p.press("\t")
	p.await(`!document.activeElement.matches('textarea')`)
	p.click(".revert")
	p.awaitText(".verdict", "Up to date")

	// A draft outlasts a change of view, and is not lost to someone else's text.
	p.replace("41", "42")
	p.click(`a[href^="#/cluster"]`)
	p.awaitText(".node-card", "gain")
	p.click(`a[href^="#/edit"]`)
	p.awaitText(".changes", "value: 41 → 42")
	shell.Write("m.xml", strings.Replace(editedModel, "41", "7", 1))
	shell.OK("apply", "m.xml")
	p.awaitText(".apply", "Apply anyway")
	p.awaitText(".changes", "value: 7 → 42")

	p.click(`[role=tab][aria-selected="false"]`)
	p.replace("C'", "F'")
	p.awaitText(".verdict", "2 changed")
	if got := shell.Get("m/gain")["value"].Float(); got != 7 {
		t.Errorf("a preview has changed the value to %v", got)
	}
	p.click(".apply")
	shell.AwaitValue("m/gain", "value", func(v platformtest.Value) bool { return v.Float() == 42 })
	shell.AwaitValue("m/unit", "value", func(v platformtest.Value) bool { return v.String() == `"°F"` })
	p.awaitText(".verdict", "Up to date")

	// Someone else's change arrives between the preview and the request that applies it.
	p.replace("F'", "K'")
	p.awaitText(".verdict", "1 changed")
	eval[bool](p, `(plain => (window.fetch = async (path, options) => {
		if (path === '/v1/models') {
			window.fetch = plain;
			await plain('/v1/models/m/agents/gain/parameters', {...options, method: 'PATCH', body: '{"value": "8"}'});
		}
		return plain(path, options);
	}, true))(fetch.bind(window))`)
	p.click(".apply")
	p.awaitText(".notice", "changed meanwhile")
	p.awaitText(".settings.info", "gain value=8")
	shell.AwaitValue("m/gain", "value", func(v platformtest.Value) bool { return v.Float() == 8 })
	p.await(`document.querySelector('.apply').ariaDisabled === 'false'`)
	p.click(".apply")
	shell.AwaitValue("m/unit", "value", func(v platformtest.Value) bool { return v.String() == `"°K"` })

	// A setting outlasts an edit of something else.
	shell.OK("set", "m/gain", "value=9")
	p.awaitText(".settings.info", "gain value=9")
	p.replace("K'", "R'")
	p.awaitText(".verdict", "1 changed")
	p.click(".apply")
	shell.AwaitValue("m/unit", "value", func(v platformtest.Value) bool { return v.String() == `"°R"` })
	if got := shell.Get("m/gain")["value"].Float(); got != 9 {
		t.Errorf("the value was set to 9, and is %v after an edit of another agent", got)
	}

	for name, c := range map[string]struct{ file, text, want string }{
		"UTF-16LE":        {`\xff\xfea\0\r\0\n\0`, `é\r\n`, `\xff\xfe\xe9\0\r\0\n\0`},
		"UTF-16BE":        {`\0a`, `€`, `\x20\xac`},
		"UTF-8 with mark": {`\xef\xbb\xbfa`, `é`, `\xef\xbb\xbf\xc3\xa9`},
		"Latin-1":         {`<?xml encoding="latin1"?>`, `<?xml encoding="latin1"?>é`, `<?xml encoding="latin1"?>\xe9`},
		"beyond Latin-1":  {`<?xml encoding="latin1"?>`, `<?xml encoding="latin1"?>Ω`, `\xef\xbb\xbf<?xml encoding="latin1"?>\xce\xa9`},
	} {
		if !eval[bool](p, fmt.Sprintf(`import('/assets/views/edit/encoding.js').then(({decode, encode, toBase64}) =>
			toBase64(encode({...decode(btoa('%s')), text: '%s'})) === btoa('%s'))`, c.file, c.text, c.want)) {
			t.Errorf("%s: an edit is not saved as %s", name, c.want)
		}
	}
}
