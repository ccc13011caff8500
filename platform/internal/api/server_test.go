package api

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tsdlplatform/tsdl-platform/platform/internal/apitls"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/key"
)

// A testServer is a Server on pipes. It answers /size with the size of the body, after a long
// while, and /large with a megabyte. Any other request is a watch that never has a line.
type testServer struct {
	pipeListener
	token string
}

func serveOnPipes(t *testing.T, secure bool) testServer {
	pipes, k := make(pipeListener), key.New()
	s := &Server{listener: pipes, key: k}
	if secure {
		s.listener = tls.NewListener(pipes, apitls.ServerConfig(k, apitls.Options{}))
	}
	s.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/size":
			size, err := io.Copy(io.Discard, r.Body)
			if err == nil {
				time.Sleep(5 * writeStall)
			}
			fmt.Fprint(w, size, err, r.Context().Err())
		case "/large":
			_, _ = w.Write(make([]byte, 1<<20))
		default:
			<-r.Context().Done()
		}
	}), slog.New(slog.DiscardHandler))
	t.Cleanup(s.Close)
	return testServer{pipes, k.Token()}
}

// send opens a connection, and sends text in which TOKEN stands for the header with the token.
func (s testServer) send(t *testing.T, text string) net.Conn {
	near, far := net.Pipe()
	t.Cleanup(func() { near.Close() })
	s.pipeListener <- far
	if text != "" {
		text = strings.NewReplacer("TOKEN", "Authorization: Bearer "+s.token, "\n", "\r\n").Replace(text)
		if _, err := io.WriteString(near, text); err != nil {
			t.Fatal(err)
		}
	}
	synctest.Wait()
	return near
}

func closed(conn net.Conn) bool {
	synctest.Wait()
	return conn.SetDeadline(time.Time{}) != nil
}

func responseOn(t *testing.T, from io.Reader) (status int, body string) {
	t.Helper()
	resp, err := http.ReadResponse(bufio.NewReader(from), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if err != nil {
		t.Fatal(err)
	}
	return resp.StatusCode, string(text)
}

const (
	upload = "POST /size HTTP/1.1\nHost: a\nContent-Length: 100\n"
	watch  = "GET /watch HTTP/1.1\nHost: a\nTOKEN\n\n"
	large  = "GET /large HTTP/1.1\nHost: a\nTOKEN\n\n"
)

func TestAClientThatStallsLosesItsConnection(t *testing.T) {
	for name, c := range map[string]struct {
		text                   string
		limit                  time.Duration
		secure, deaf, trickles bool
	}{
		"in the handshake":           {limit: headerTime, secure: true},
		"before the headers":         {limit: headerTime},
		"in the headers":             {text: "GET / HTTP/1.1\nX: ", limit: headerTime, trickles: true},
		"in a body":                  {text: upload + "TOKEN\n\n{", limit: readStall},
		"in a chunked body":          {text: "POST /size HTTP/1.1\nHost: a\nTransfer-Encoding: chunked\nTOKEN\n\n5\na", limit: readStall},
		"in a body without a token":  {text: upload + "\n{", limit: readStall, trickles: true},
		"in the body of a health":    {text: "GET /healthz HTTP/1.1\nHost: a\nContent-Length: 100\n\n", limit: readStall},
		"in the body of OPTIONS":     {text: "OPTIONS * HTTP/1.1\nHost: a\nContent-Length: 100\n\n", limit: readStall},
		"between requests":           {text: "GET /healthz HTTP/1.1\nHost: a\n\n", limit: idleTime},
		"in reading a response":      {text: large, limit: writeStall, deaf: true},
		"in reading a small refusal": {text: "GET /v1/status HTTP/1.1\nHost: a\n\n", limit: writeStall, deaf: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				conn := serveOnPipes(t, c.secure).send(t, c.text)
				if !c.deaf {
					go func() { _, _ = io.Copy(io.Discard, conn) }()
				}
				for range c.limit/time.Second - 1 {
					time.Sleep(time.Second)
					if c.trickles {
						_, _ = io.WriteString(conn, "x")
					}
				}
				if closed(conn) {
					t.Error("it was closed early")
				}
				time.Sleep(2 * time.Second)
				if !closed(conn) {
					t.Error("it is still open")
				}
			})
		})
	}
}

// A slowReader reads a kilobyte a second.
type slowReader struct{ io.Reader }

func (r slowReader) Read(p []byte) (int, error) {
	time.Sleep(time.Second)
	return r.Reader.Read(p[:min(len(p), 1<<10)])
}

func TestSlowButSteadyClientsAreServed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := serveOnPipes(t, false)
		watcher, sender := s.send(t, watch), s.send(t, upload+"TOKEN\n\n")
		for range 100 {
			time.Sleep(readStall - time.Second)
			_, _ = io.WriteString(sender, "x")
		}
		if _, body := responseOn(t, sender); body != "100 <nil> <nil>" {
			t.Errorf("the upload gave %q", body)
		}
		if _, body := responseOn(t, slowReader{s.send(t, large)}); len(body) != 1<<20 {
			t.Errorf("the download gave %d bytes", len(body))
		}
		if closed(watcher) {
			t.Error("a quiet watch was closed")
		}
	})
}

func TestConnectionsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := serveOnPipes(t, false)
		watcher, first, second := s.send(t, watch), s.send(t, upload+"\n"), s.send(t, "")
		for range maxWaiting - 1 {
			s.send(t, "")
		}
		if closed(watcher) || !closed(first) || closed(second) {
			t.Errorf("closed are the watch: %v, the first to wait: %v, and the second: %v", closed(watcher), closed(first), closed(second))
		}
		for range maxRequests - 1 {
			s.send(t, watch)
		}
		if status, body := responseOn(t, s.send(t, large)); status != http.StatusServiceUnavailable {
			t.Errorf("one request too many gave %d %s", status, body)
		}
		watcher.Close()
		synctest.Wait()
		if status, _ := responseOn(t, s.send(t, large)); status != http.StatusOK {
			t.Errorf("with room again, a request gave %d", status)
		}
	})
}
