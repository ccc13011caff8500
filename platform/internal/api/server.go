package api

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/access"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/apitls"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/dashboard"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/events"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/key"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// A Server serves one node's API.
type Server struct {
	listener net.Listener
	secure   bool
	key      *key.Key
	tokens   tokenStore
	http     *http.Server
	conns    *connections
	journal  *events.Journal
	cancel   context.CancelFunc
	done     chan struct{}
	ready    func() bool
}

// Listen opens the API's port: plain HTTP on loopback, and only HTTPS anywhere else or with a certificate
// of the user's. An address without a host means loopback.
func Listen(addr string, k *key.Key, options apitls.Options) (*Server, error) {
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		return nil, managers.Wrong.Errorf("the address %q is not HOST:PORT", addr)
	}
	if host == "" {
		host = "127.0.0.1"
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, fmt.Errorf("serve the API at --http: %w", err)
	}
	s := &Server{listener: listener, key: k, secure: options.Certificate != nil || !listener.Addr().(*net.TCPAddr).IP.IsLoopback()}
	if s.secure {
		options.Names = append([]string{host}, options.Names...)
		s.listener = tls.NewListener(listener, apitls.ServerConfig(k, options))
	}
	return s, nil
}

// URL returns the address at which a client on this machine finds the server.
func (s *Server) URL() string {
	addr := *s.listener.Addr().(*net.TCPAddr)
	if addr.IP.IsUnspecified() {
		addr.IP = net.IPv4(127, 0, 0, 1)
	}
	if s.secure {
		return "https://" + addr.String()
	}
	return "http://" + addr.String()
}

// Dashboard returns a link that opens the dashboard, and logs in.
func (s *Server) Dashboard() string { return dashboard.Link(s.URL(), s.key.Token()) }

// Serve answers requests in the background, until Close.
func (s *Server) Serve(n *node.Node, log *slog.Logger) {
	s.ready = func() bool { return n.Readiness().Ready }
	s.tokens, s.journal = n, n.Events().Own
	s.serve(router(n, s.key), log)
}

func (s *Server) serve(routes http.Handler, log *slog.Logger) {
	ctx, cancel := context.WithCancel(context.Background())
	s.cancel, s.done = cancel, make(chan struct{})
	s.http = newHTTPServer(recordRefusals(s.guard(routes), s.journal))
	s.http.BaseContext = func(net.Listener) context.Context { return ctx }
	s.http.ErrorLog = slog.NewLogLogger(log.Handler(), slog.LevelDebug)
	s.conns = limitConnections(s.http, log)
	go func() {
		defer close(s.done)
		if err := s.http.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("the API has stopped", "error", err)
		}
	}()
}

// Close gives the requests under way a moment to finish, and then ends them.
func (s *Server) Close() {
	if s.done == nil {
		s.listener.Close()
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 500*time.Millisecond)
	defer cancel()
	_ = s.http.Shutdown(ctx) // Close deals with what is left
	s.cancel()
	s.http.Close()
	<-s.done
}

// guard admits requests that have a token and do not come from another site's page.
func (s *Server) guard(next http.Handler) http.Handler {
	keyToken := s.key.Token()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		origin, err := url.Parse(r.Header.Get("Origin"))
		caller, hash, stranger := s.login(r, keyToken)
		switch {
		case r.URL.Path == "/healthz":
			fmt.Fprintln(w, "ok")
		case r.URL.Path == readyPath:
			s.probeReadiness(w)
		case dashboard.Serves(r.URL.Path) && (r.Method == http.MethodGet || r.Method == http.MethodHead):
			dashboard.Serve(w, r)
		case stranger != nil:
			refuseLogin(w, stranger)
		case r.Header.Get("Origin") != "" && (err != nil || origin.Host != r.Host):
			respond(w, http.StatusForbidden, problem{Error: "requests from other web origins are refused"})
		case !s.conns.admit(r, caller.Role):
			respondError(w, managers.Unavailable.Errorf("the node is serving %d requests and watches, which is its limit", maxRequests))
		default:
			s.whileValid(hash, next, w, r.WithContext(access.With(r.Context(), caller)))
		}
	})
}

func respond[T any](w http.ResponseWriter, status int, body T) {
	if p, refused := any(body).(problem); refused {
		noteRefusal(w, status, p)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // only the client can have gone wrong
}

func respondError(w http.ResponseWriter, err error) {
	body, fault := problem{Error: err.Error()}, managers.FaultOf(err)
	diagnostics, _ := errors.AsType[tsdl.Diagnostics](err)
	for _, d := range diagnostics {
		body.Diagnostics = append(body.Diagnostics, diagnostic{d.Place.File, d.Place.Line, d.Place.Column, d.Message})
		fault = managers.Wrong
	}
	respond(w, statusCodes[fault], body)
}
