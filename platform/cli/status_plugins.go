package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
)

// printPlugins shows the builds that the nodes say they run agents in, if there are any.
func printPlugins(table io.Writer, status *managers.Status) {
	type build struct{ plugin, hash string }
	heading := "\nPLUGIN\tBUILD\tAGENTS\tNODES\n"
	for _, m := range status.Models {
		nodes := map[build][]string{} // one for each agent
		for _, a := range m.Agents {
			if b := (build{a.Plugin, a.Build}); a.Plugin != "" {
				nodes[b] = append(nodes[b], a.Node)
			}
		}
		for _, b := range slices.SortedFunc(maps.Keys(nodes), func(x, y build) int { return cmp.Or(cmp.Compare(x.plugin, y.plugin), cmp.Compare(x.hash, y.hash)) }) {
			names := slices.Compact(slices.Sorted(slices.Values(nodes[b])))
			fmt.Fprintf(table, "%s%s/%s\t%s\t%d\t%s\n", heading, m.Name, b.plugin, spec.ShortHash(b.hash), len(nodes[b]), strings.Join(names, " "))
			heading = ""
		}
	}
}
