package node

import (
	"context"
	"net"
	"strconv"

	"github.com/tsdlplatform/tsdl-platform/platform/internal/mesh"
)

// dashboardService returns the URL of the node's API.
var dashboardService = mesh.Service[bool, string]("dashboard")

// Announce tells other nodes, when they ask, where this one serves its API and dashboard. Call it once.
func (n *Node) Announce(scheme string, addr *net.TCPAddr) {
	if n.cluster == nil {
		return
	}
	host := addr.IP.String()
	if addr.IP.IsUnspecified() {
		host, _, _ = net.SplitHostPort(n.cluster.mesh.Addr()) // the mesh has checked it
	}
	url := scheme + "://" + net.JoinHostPort(host, strconv.Itoa(addr.Port))
	dashboardService.Handle(n.cluster.mesh, func(context.Context, bool) (string, error) { return url, nil })
}

// Dashboards returns the URLs of the other nodes in reach, by their names.
func (n *Node) Dashboards(ctx context.Context) map[string]string {
	if n.cluster == nil {
		return map[string]string{}
	}
	return askAll(ctx, n, n.managers.Peers().Alive, dashboardService, true)
}
