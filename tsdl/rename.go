package tsdl

import "github.com/tsdlplatform/tsdl-platform/internal/spec"

// checkRenames sees that each earlier name goes to one agent or use, and is not still another's. A name that is
// passed on, as in a swap, may stay.
func (c *checker) checkRenames() {
	if !c.model.Renames() {
		return
	}
	renamed, heirs := c.model.WasByName(), map[string]string{}
	uses := map[string]bool{}
	for _, u := range c.model.Uses {
		uses[u.Name] = true
	}
	check := func(at site, name, use, was string) {
		if use != "" {
			was = use + spec.UseSeparator + was
		}
		_, isAgent := c.names[was]
		switch heir, taken := heirs[was]; {
		case taken:
			c.report.add(at, "both %q and %q say that they were %q, whose state only one can have", heir, name, was)
		case (isAgent || uses[was]) && renamed[was] == "":
			c.report.add(at, "%q says that it was %q, which is still in the model; to use that name again, first apply the rename alone, and then leave was out", name, was)
		}
		heirs[was] = name
	}
	for i := range c.agents {
		if a := &c.agents[i]; a.Was != "" && a.Name != "" {
			check(c.agentSite(i), a.Name, a.Use, a.Was)
		}
	}
	for _, u := range c.model.Uses {
		if u.Was != "" {
			check(site{Place: u.Place}, u.Name, u.Parent, u.Was)
		}
	}
}
