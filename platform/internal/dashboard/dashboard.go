// Package dashboard serves the dashboard's files, which are plain ES modules that use the API.
package dashboard

import (
	"embed"
	"net/http"
	"path"
	"strings"
)

//go:embed static
var static embed.FS

// assets comes before the name of each file but the page itself.
const assets = "/assets/"

// policy lets the page run, load and reach nothing but what this server has.
const policy = "default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'"

// The system's own table of types may be wrong, and a browser refuses a module of another type.
var types = map[string]string{".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}

// Serves reports whether a path is the dashboard's. Its files hold no secret, so they need no token.
func Serves(urlPath string) bool { return urlPath == "/" || strings.HasPrefix(urlPath, assets) }

// Serve answers a request for one of the dashboard's paths.
func Serve(w http.ResponseWriter, r *http.Request) {
	name, isAsset := strings.CutPrefix(r.URL.Path, assets)
	if !isAsset {
		name = "index.html"
	}
	data, err := static.ReadFile("static/" + name)
	if err != nil || types[path.Ext(name)] == "" {
		http.NotFound(w, r)
		return
	}
	header := w.Header()
	header.Set("Content-Type", types[path.Ext(name)]+"; charset=utf-8")
	header.Set("Content-Security-Policy", policy)
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-cache")
	_, _ = w.Write(data) // only the client can have gone wrong
}

// Link returns the address that opens a server's dashboard. A browser sends nobody the part after #.
func Link(serverURL, token string) string { return serverURL + "/#token=" + token }
