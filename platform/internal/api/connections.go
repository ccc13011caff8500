package api

import (
	"container/list"
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"sync"

	"github.com/tsdlplatform/tsdl-platform/platform/internal/access"
)

const (
	// maxRequests bounds the requests with the token that are under way, watches included.
	maxRequests = 1000
	// forAdmins is how many of those are kept for admins, so that a token which takes all the others can be revoked.
	forAdmins = 50
	// maxWaiting bounds all other connections. One more displaces the one that has waited longest,
	// so that clients without the token cannot lock the others out.
	maxWaiting = 1000
)

// connections keeps the API from using up the file handles that the node needs for its work.
type connections struct {
	log *slog.Logger

	mu sync.Mutex
	// waiting lists the connections that serve no request with the token, oldest first.
	waiting list.List
	places  map[net.Conn]*list.Element
	// serving holds the others.
	serving            map[net.Conn]bool
	displaced, refused int
}

type connKey struct{}

// limitConnections attaches the bounds to a server. Its handler must call admit.
func limitConnections(server *http.Server, log *slog.Logger) *connections {
	c := &connections{log: log, places: map[net.Conn]*list.Element{}, serving: map[net.Conn]bool{}}
	server.ConnState = c.track
	server.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, connKey{}, conn)
	}
	return c
}

func (c *connections) track(conn net.Conn, state http.ConnState) {
	if state == http.StateActive {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.forget(conn)
	if state != http.StateNew && state != http.StateIdle {
		return
	}
	c.places[conn] = c.waiting.PushBack(conn)
	if c.waiting.Len() <= maxWaiting {
		return
	}
	oldest := c.waiting.Front().Value.(net.Conn)
	c.forget(oldest)
	if secure, ok := oldest.(*tls.Conn); ok {
		oldest = secure.NetConn() // TLS's farewell could block
	}
	oldest.Close()
	c.displaced++
	c.log.Warn("the API has too many connections, and closed the one that had waited longest", "from", oldest.RemoteAddr(), "total", c.displaced)
}

func (c *connections) forget(conn net.Conn) {
	if place := c.places[conn]; place != nil {
		c.waiting.Remove(place)
	}
	delete(c.places, conn)
	delete(c.serving, conn)
}

// admit reports whether there is room for a request that has the token. If so, its connection is
// not displaced until the response has been sent.
func (c *connections) admit(r *http.Request, role access.Role) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.serving) >= maxRequests || role != access.Admin && len(c.serving) >= maxRequests-forAdmins {
		c.refused++
		c.log.Warn("the API has too many requests under way, and refused one", "from", r.RemoteAddr, "total", c.refused)
		return false
	}
	conn := r.Context().Value(connKey{}).(net.Conn)
	c.forget(conn)
	c.serving[conn] = true
	return true
}
