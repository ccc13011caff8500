package tsdl

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"
)

const hush = "Zq7rT2mXw9KpL4vB8nYc"

func textWith(body string, set ...string) Text {
	t := Text{Path: "m.xml", Files: map[string][]byte{"m.xml": []byte("<model>" + body + "</model>")}, Tagged: []string{"lock pin"}}
	if len(set) > 0 {
		t.Set = map[string]string{set[0]: set[1]}
	}
	return t
}

func agentWith(param, value string) string {
	return `<agent name="a" class="lock"><parameter name="` + param + `">` + value + `</parameter></agent>`
}

func edited(t Text, old, replacement string) Text {
	return t.with(map[unit][]byte{{name: "m.xml"}: []byte(strings.Replace(string(t.Files["m.xml"]), old, replacement, 1))})
}

// written lists the places where people put a secret, each with what the masked text must have.
var written = []struct {
	text Text
	want string
}{
	{textWith(agentWith("password", hush)), `>(hidden:a.password)<`},
	{textWith(agentWith("pin", "\n  "+hush+"\n")), ">\n  (hidden:a.pin)\n<"},
	{textWith(agentWith("pin", "<![CDATA["+hush+"\n<>]]>")), ">(hidden:a.pin\n)<"},
	{textWith(agentWith("pin", hush[:9]+"<!-- x -->"+hush[9:])), `>(hidden:a.pin)<`},
	{textWith(`<t:agent xmlns:t="u" class='lock' name='a'><t:parameter  name = 'pin' >` + hush + `</t:parameter></t:agent>`), `>(hidden:a.pin)<`},
	{textWith(agentWith("url", "postgres://plant:"+hush+"@db/x?sslmode=require")), `postgres://plant:(hidden:a.url)@db/x?sslmode=require`},
	{textWith(agentWith("url", "postgres://"+hush+":"+hush+"@db")), `>(hidden:a.url)<`},
	{textWith(agentWith("url", "https://chat.example/T01/"+hush)), `https://chat.example/T01/(hidden:a.url)<`},
	{textWith(agentWith("url", "https://w.example/?a=1&amp;appid="+hush+"&amp;t=${time}")), `?a=1&amp;appid=(hidden:a.url)&amp;t=${time}`},
	{textWith(agentWith("headers", "Accept: text/csv\r\nX-Odd: "+hush+"\r\nX-Api-Key: ${token}")), "text/csv\r\nX-Odd: (hidden:a.headers)\r\nX-Api-Key: ${token}"},
	{textWith(agentWith("headers", "Authorization: Basic $"+hush)), "Authorization: (hidden:a.headers)<"},
	{textWith(agentWith("payload", `{"routing_key": "`+hush+`"}`)), `"routing_key": "(hidden:a.payload)"`},
	{textWith(agentWith("dsn", "host=db password="+hush)), `host=db password=(hidden:a.dsn)`},
	{textWith(`<constant name="P">` + hush + `</constant>` + agentWith("pin", "{P}")), `(hidden:P)</constant>` + agentWith("pin", "{P}")},
	{textWith(`<constant name="P">` + hush + `</constant><constant name="H">db</constant><constant name="U">p://u:{P}@{H}</constant>` + agentWith("url", "{U}/x")),
		`(hidden:P)</constant><constant name="H">db</constant><constant name="U">p://u:{P}@{H}<`},
	{textWith(`<constant name="WRITE_KEY">` + hush + `</constant>` + agentWith("topic", "v1/{WRITE_KEY}")), `(hidden:WRITE_KEY)`},
	{textWith(`<constant name="P">old-`+hush+`</constant>`+agentWith("pin", "{P}"), "P", hush), `(hidden:P)`},
	{textWith(`<constant name="DB_PASS"/>`, "DB_PASS", hush), `(hidden:set.DB_PASS)`},
	{textWith(`<constant name="URL">https://b.example/?code=`+hush+`</constant>`, "URL", "http://a.example"), `?code=(hidden:URL)`},
	{textWith(`<component name="c"><argument name="A">old-` + hush + `</argument>` + agentWith("pin", "{A}") + `</component>` +
		`<use name="u" component="c"><argument name="A">` + hush + `</argument></use>`), `(hidden:u.A)`},
	{textWith(`<constant name="P">` + hush + `</constant><component name="unused">` + agentWith("pin", "{P}") + `</component>`), `(hidden:P)`},
	{textWith(`<!-- ` + agentWith("password", hush) + ` -->`), `(hidden:a.password)`},
	{textWith(`<!-- write <parameter name="password">` + hush + ` --><constant name="A">1</constant>`), `(hidden:password) --><constant name="A">1<`},
	{textWith(`<!-- it was mqtt://me:` + hush + `@old -->`), `mqtt://me:(hidden:comment)@old`},
}

func TestAMaskHidesASecretWhereverItIsWrittenAndCanBePutBack(t *testing.T) {
	for _, c := range written {
		masked := c.text.Mask()
		shown := fmt.Sprintf("%s %s", masked.Files, masked.Set)
		if strings.Contains(shown, hush[:9]) || strings.Contains(shown, hush[9:]) || !strings.Contains(shown, c.want) {
			t.Errorf("%s\nbecomes %s\nwant %s", c.text.Files, shown, c.want)
		}
		const more = `<constant name="NEW">1</constant>`
		plain, _, err := edited(masked, "</model>", more+"</model>").Unmask(c.text, true)
		if want := edited(c.text, "</model>", more+"</model>"); err != nil || !reflect.DeepEqual(plain, want) {
			t.Errorf("%s\ncomes back as %s, %v", shown, plain.Files, err)
		}
	}
}

func TestAMaskLeavesAloneWhatIsNoSecret(t *testing.T) {
	for _, body := range []string{
		agentWith("url", "http://gateway.example:8080/api/v1/outsidetemperatures?at=${time}&amp;unit=celsius"),
		agentWith("url", "postgres://plant@db/x"),
		agentWith("payload", `{"api_key": "${token}", "bypass": "closed"}`),
		agentWith("registers", "door_key = holding 0 uint16"),
		agentWith("nodes", "level = nsu=http://vendor.example/UA/PumpingStationNorth2;s=Level"),
		agentWith("low_pass", "0.9 * x + 0.1 * y"),
		`<constant name="BYPASS">closed</constant><constant name="LOW_PASS">0.25</constant><constant name="SORT_KEY">device</constant>`,
		`<agent name="a" class="lock"><parameter name="password" env="PW"/></agent>`,
	} {
		if found := textWith(body).Secrets(); len(found) > 0 {
			t.Errorf("in %s it hides %q", body, found)
		}
	}
}

func TestAFileInUTF16IsMasked(t *testing.T) {
	text := textWith("")
	text.Files["m.xml"] = nil
	for _, c := range utf16.Encode([]rune("\ufeff" + `<?xml version="1.0" encoding="UTF-16"?><model author="Ä">` + agentWith("pin", hush) + `</model>`)) {
		text.Files["m.xml"] = append(text.Files["m.xml"], byte(c), byte(c>>8))
	}
	masked := text.Mask()
	if want := `<?xml version="1.0" encoding="UTF-8"?><model author="Ä">` + agentWith("pin", "(hidden:a.pin)") + `</model>`; string(masked.Files["m.xml"]) != want {
		t.Fatalf("got %s", masked.Files["m.xml"])
	}
	if _, kept, err := masked.Unmask(text, true); err != nil || len(kept) != 1 || kept[0].Param.Value != hush {
		t.Errorf("it keeps %v, %v", kept, err)
	}
}

func TestAMaskGivesItsSecretToNothingThatIsShown(t *testing.T) {
	text := textWith(`<constant name="P">` + hush + `</constant>` + agentWith("pin", "{P}"))
	for _, c := range []struct{ old, replacement, want string }{
		{`name="a"`, `name="a" container="{P}"`, "can go only into a parameter"},
		{`</model>`, `<include>{P}</include></model>`, "can go only into a parameter"},
		{`</model>`, `<!-- (hidden:P) --></model>`, "no longer be hidden"},
		{`</model>`, `<constant name="Q">(hidden:P)</constant></model>`, "no longer be hidden"},
		{`"pin"`, `"topic"`, "no longer be hidden"},
		{`(hidden:P)`, `(hidden:Q)`, "stands for nothing"},
		{`(hidden:P)`, `(hidden:P`, "damaged mask"},
	} {
		_, _, err := edited(text.Mask(), c.old, c.replacement).Unmask(text, false)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), hush) {
			t.Errorf("with %s: got %v, want %q", c.replacement, err, c.want)
		}
	}
	moved := edited(text.Mask(), `</model>`, `<constant name="GUESS">http://guess:(hidden:P)@h</constant></model>`)
	if _, _, err := moved.Unmask(text, true); !errors.As(err, new(MovedMask)) {
		t.Errorf("a mask beside a guess gives %v", err)
	}
	second := edited(text.Mask(), `</model>`, `<agent name="b" class="x"><parameter name="topic">t/{P}</parameter></agent></model>`)
	if _, kept, err := second.Unmask(text, true); err != nil || len(kept) != 2 || kept[1].Agent != "b" {
		t.Errorf("a second use of the constant is reported as %v, %v", kept, err)
	}
}

func FuzzMask(f *testing.F) {
	for _, c := range written {
		f.Add(string(c.text.Files["m.xml"]))
	}
	f.Fuzz(func(t *testing.T, file string) {
		text := textWith("")
		text.Files["m.xml"] = []byte(file)
		masked := text.Mask()
		_, _, _ = masked.Unmask(text, true) // it may refuse, but not panic
		if HasMask(file) || Parse(text.Path, text.options()).Err() != nil {
			return
		}
		for _, a := range Parse(masked.Path, masked.options()).model.Agents {
			if strings.Contains(a.Param("password").Value, hush) && strings.Count(file, "{") < 2 { // with two, it may be in an XML attribute as well
				t.Errorf("the password is in %s", masked.Files)
			}
		}
	})
}
