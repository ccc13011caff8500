package simulate

import (
	"strings"
	"testing"
)

func TestALayoutMayBeWrittenInManyWays(t *testing.T) {
	for _, text := range []string{
		"node,parent,x,y\nb,a,3,4.5\na,,1,2\n",
		"\ufeffNode;Parent;X;Y\r\na;;1;2\r\n;;;\r\nb;a;3;4.5",
		"A title\n\ny\tx\tparent\tnode\n2\t1\t\ta\n4.5\t3\ta\tb\n",
		"node, parent, x, y,\ra, , 1, 2,\r\"b\", \"a\", 3, 4.5 ,\r",
	} {
		sites, err := parseLayout([]byte(text))
		if err != nil || len(sites) != 2 || sites[1].parent != "a" || sites[1].tier != 1 || sites[1].properties["y"] != "4.5" {
			t.Errorf("%q: got %v, %v", text, sites, err)
		}
	}
}

func TestAWrongLayoutNamesTheLine(t *testing.T) {
	const start = "node,parent,x,y\na,,1,2\n"
	for text, want := range map[string]string{
		"a,,1,2\n":                   "1: found no header",
		"node,parent,x,y\n":          "1: the layout has no nodes",
		"node,parent,x,y,x\n":        `1: the column "x" is there twice`,
		start + "b,a,1\n":            `3: y of node "b" is ""`,
		start + "b,a,NaN,1\n":        `3: x of node "b" is "NaN"`,
		start + "b,a,1,5,2,5\n":      "3: the row has 6 fields",
		start + "\n\"b,a,1,2\n":      "4: extraneous or missing",
		start + "a,a,1,2\n":          `3: node "a" is already on line 2`,
		start + "b,c,1,2\n":          `3: the parent "c"`,
		start + "b,,1,2\n":           `3: node "b" has no parent`,
		start + "b,c,1,2\nc,b,1,2\n": `3: the parents of node "b" form a cycle`,
	} {
		if _, err := parseLayout([]byte(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzLayout(f *testing.F) {
	f.Add([]byte("node,parent,x,y,street\nb,a,3,4.5,High\na,,1,2,\nc,b,0,0,\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		sites, _ := parseLayout(data)
		tiers := map[string]int{"": -1}
		for i, s := range sites {
			if above, ok := tiers[s.parent]; !ok || s.tier != above+1 || (i == 0) != (s.parent == "") {
				t.Fatalf("%+v is out of place in %+v", s, sites)
			}
			tiers[s.name] = s.tier
		}
	})
}
