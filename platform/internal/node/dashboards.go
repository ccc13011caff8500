package node

import (
	"context"
	"net"
	"strconv"

	"github.com/tsdlplatform/tsdl-platform/platform/internal/mesh"
)

// dashboardService takes nothing, and returns the URL of the node's API.
var dashboardService = mesh.Service[[]string, []string]("dashboard")

// Announce tells other nodes, when they ask, where this one serves its API and dashboard. Call it once.
func (n *Node) Announce(secure bool, addr *net.TCPAddr) {
	if n.cluster == nil {
		return
	}
	scheme, host := "http", addr.IP.String()
	if secure {
		scheme = "https"
	}
	if addr.IP.IsUnspecified() {
		host, _, _ = net.SplitHostPort(n.cluster.mesh.Addr()) // the mesh has checked it
	}
	url := scheme + "://" + net.JoinHostPort(host, strconv.Itoa(addr.Port))
	dashboardService.Handle(n.cluster.mesh, func(context.Context, []string) ([]string, error) { return []string{url}, nil })
}

// Dashboards returns the URLs of the other nodes in reach, by their names.
func (n *Node) Dashboards(ctx context.Context) map[string]string {
	urls := map[string]string{}
	if n.cluster == nil {
		return urls
	}
	for node, answer := range askAll(ctx, n, n.managers.Others(), dashboardService, nil) {
		if len(answer) > 0 {
			urls[node] = answer[0]
		}
	}
	return urls
}
