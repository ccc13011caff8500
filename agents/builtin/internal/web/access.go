package web

import (
	"cmp"
	"encoding/base64"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/fields"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/tlsparam"
)

// Access holds the parameters that a class needs beside its url. The class embeds it.
type Access struct {
	Headers  string        `param:"headers" destination:"true" doc:"Further headers, as lines of NAME: VALUE."`
	Token    string        `param:"token" secret:"true" doc:"A secret that replaces ${token} in url or headers, or else goes in the header Authorization. Give it with env."`
	User     string        `param:"user" destination:"true" doc:"The user for basic authentication."`
	Password string        `param:"password" secret:"true" doc:"The user's password. Give it with env, to keep it out of the model."`
	Timeout  time.Duration `param:"timeout" default:"30s" min:"1ms" doc:"How long a request may take."`
	tlsparam.Params
}

// A Service says where a class sends its requests.
type Service struct {
	// URL is the parameter url, and Route is what the class adds to it.
	URL, Route string
	// Scheme stands before the token in the header Authorization. The default is Bearer.
	Scheme string
}

// Check reports the problems of the parameters that are known before Start. It returns the names of the
// placeholders, as [Client.Placeholders] does.
func (a *Access) Check(shape *agents.Shape, service Service) ([]string, error) {
	c, err := a.newClient(shape, service, shape.Secrets)
	return c.Placeholders(), err
}

// Client returns a client, which connects when it is first used.
func (a *Access) Client(shape *agents.Shape, service Service) (*Client, error) {
	return a.newClient(shape, service, nil)
}

// newClient reads the parameters, but for the unknown ones.
func (a *Access) newClient(shape *agents.Shape, service Service, unknown []string) (*Client, error) {
	c := &Client{address: new(address), token: strings.TrimSpace(a.Token)}
	settings, err := a.Load(shape.Files, unknown)
	problems := []error{err}
	note := func(param string, err error) {
		if err != nil {
			problems = append(problems, fields.InParam(param, err))
		}
	}
	given := func(param, value string) bool { return value != "" || slices.Contains(unknown, param) }
	if !slices.Contains(unknown, "url") {
		note("url", c.address.parse(strings.TrimSpace(service.URL)+service.Route))
		if c.address.server.Scheme == "http" && a.Given() {
			note("url", errors.New("ca, cert, key and server-name are for TLS, so it must begin with https://"))
		}
	}
	c.headers, err = parseHeaders(a.Headers)
	note("headers", err)

	var logins []string
	switch placed := slices.Contains(c.names(), tokenName); {
	case placed && !given("token", c.token):
		note("token", errors.New("url or headers have ${token}, so it is required"))
	case !placed && c.token != "":
		logins = append(logins, cmp.Or(service.Scheme, "Bearer")+" "+escapeInHeader(c.token))
	}
	basic := base64.StdEncoding.EncodeToString([]byte(a.User + ":" + a.Password))
	switch {
	case strings.Contains(a.User, ":"):
		note("user", errors.New("basic authentication allows no colon in it"))
	case given("user", a.User):
		logins = append(logins, "Basic "+basic)
	case given("password", a.Password):
		note("password", errors.New("a password needs a user"))
	}
	for _, login := range logins {
		if slices.ContainsFunc(c.headers, func(h header) bool { return h.name == "Authorization" }) {
			problems = append(problems, errors.New("only one of token, user and headers can give the header Authorization"))
		}
		c.headers = append(c.headers, header{"Authorization", pattern{texts: []string{login}}})
	}

	c.secrets.add(c.token, a.Password, basic)
	if shape.Secret("url") {
		c.secrets.add(strings.TrimPrefix(strings.TrimSpace(service.URL), c.address.server.String()))
	}
	if shape.Secret("headers") {
		c.secrets.add(a.Headers)
	}
	c.own, c.foreign = newTransports(settings)
	return c, errors.Join(problems...)
}
