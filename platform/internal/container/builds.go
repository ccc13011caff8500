package container

import (
	"slices"

	"github.com/tsdlplatform/tsdl-platform/managers"
)

// keepBuilds keeps the plugins that were sent with a deployment, and those that the run has agents in now.
func (r *run) keepBuilds(d *managers.Deployment) {
	if r.node.Builds == nil {
		return
	}
	plugins := d.Bundle.OrEmpty().Plugins
	if now := r.current(); now.Layout != nil {
		plugins = slices.Concat(now.Bundle.OrEmpty().Plugins, plugins)
	}
	r.node.Builds.Keep(r.info.ID, plugins)
}
