package api

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/access"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/apitls"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/dashboard"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/key"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// A Client calls one node's API.
type Client struct {
	base  url.URL
	token string
	http  http.Client
	// guessed says that the address had no scheme, so HTTPS may yet be needed.
	guessed bool
}

// Credentials are how a client proves who it is, and how it recognises the node.
type Credentials struct {
	Token string
	Trust apitls.Trust
}

// KeyCredentials returns the credentials of whoever has the key.
func KeyCredentials(k *key.Key) Credentials {
	return Credentials{Token: k.Token(), Trust: apitls.Trust{Pin: k.APIPin()}}
}

// NewClient returns a client for HOST:PORT or a URL. The token never travels in the clear beyond
// loopback.
func NewClient(addr string, credentials Credentials) (*Client, error) {
	c := &Client{token: credentials.Token, guessed: !strings.Contains(addr, "://")}
	full := addr
	if c.guessed {
		full = "http://" + addr
	}
	base, err := url.Parse(full)
	if err != nil || base.Port() == "" && c.guessed || base.Scheme != "http" && base.Scheme != "https" {
		return nil, managers.Wrong.Errorf("the address %q is neither HOST:PORT nor a URL", addr)
	}
	if base.Hostname() == "" {
		base.Host = "127.0.0.1" + base.Host
	}
	if loopback := base.Hostname() == "localhost" || net.ParseIP(base.Hostname()).IsLoopback(); !loopback {
		if !c.guessed && base.Scheme == "http" {
			return nil, managers.Wrong.Errorf("%s is not on loopback, where the API is HTTPS only", addr)
		}
		base.Scheme = "https"
	}
	c.base = url.URL{Scheme: base.Scheme, Host: base.Host}
	c.http.Transport = &http.Transport{
		TLSClientConfig: credentials.Trust.Config(base.Hostname()), TLSHandshakeTimeout: 5 * time.Second,
		DialContext: (&net.Dialer{Timeout: 5 * time.Second}).DialContext, DisableKeepAlives: true, ExpectContinueTimeout: 5 * time.Second,
	}
	return c, nil
}

// Dashboard returns a link that opens the node's dashboard, and logs in.
func (c *Client) Dashboard() string { return dashboard.Link(c.base.String(), c.token) }

// A Target is a model, or one of its agents or uses.
type Target struct{ Model, Agent string }

// segment escapes a name for a path. A bare ".." would lead to the route above.
func segment(name string) string {
	if name == "." || name == ".." {
		return strings.Repeat("%2E", len(name))
	}
	return url.PathEscape(name)
}

func (t Target) path() string {
	path := "/v1/models/" + segment(t.Model)
	if t.Agent != "" {
		path += "/agents/" + segment(t.Agent)
	}
	return path
}

// Status tells what runs where.
func (c *Client) Status(ctx context.Context) (managers.Status, error) {
	return call[managers.Status](ctx, c, http.MethodGet, "/v1/status", nil)
}

// StatusOf gives the status with only a model, a use or an agent.
func (c *Client) StatusOf(ctx context.Context, t Target) (managers.Status, error) {
	return call[managers.Status](ctx, c, http.MethodGet, t.path()+"/status", nil)
}

// Get returns an agent's attributes or, given one key, those of its instance.
func (c *Client) Get(ctx context.Context, t Target, key ...string) (Attributes, error) {
	return call[Attributes](ctx, c, http.MethodGet, t.path()+"?"+url.Values{"key": key}.Encode(), nil)
}

// Hold holds or resumes a model or an agent.
func (c *Client) Hold(ctx context.Context, t Target, held bool) (managers.Change, error) {
	verb := "/resume"
	if held {
		verb = "/hold"
	}
	return call[managers.Change](ctx, c, http.MethodPost, t.path()+verb, nil)
}

// Set changes parameters of an agent.
func (c *Client) Set(ctx context.Context, t Target, params map[string]string) (managers.Change, error) {
	return call[managers.Change](ctx, c, http.MethodPatch, t.path()+"/parameters", params)
}

// Unset ends an agent's settings of the named parameters, or all of them for no name.
func (c *Client) Unset(ctx context.Context, t Target, names []string) (managers.Change, error) {
	return call[managers.Change](ctx, c, http.MethodDelete, t.path()+"/parameters?"+url.Values{"name": names}.Encode(), nil)
}

// Apply deploys or updates a model.
func (c *Client) Apply(ctx context.Context, s *node.Submission) (managers.Change, error) {
	return call[managers.Change](ctx, c, http.MethodPost, "/v1/models", s)
}

// Plan tells where a model would go if it were deployed afresh.
func (c *Client) Plan(ctx context.Context, s *node.Submission) (*managers.Plan, error) {
	return call[*managers.Plan](ctx, c, http.MethodPost, "/v1/plans", s)
}

// Stop removes a model.
func (c *Client) Stop(ctx context.Context, model string) (managers.Change, error) {
	return call[managers.Change](ctx, c, http.MethodDelete, Target{Model: model}.path(), nil)
}

// Move moves an agent to a node.
func (c *Client) Move(ctx context.Context, t Target, node string) (managers.Change, error) {
	return call[managers.Change](ctx, c, http.MethodPut, t.path()+"/node/"+segment(node), nil)
}

// Drain empties a node, or lets it take agents again.
func (c *Client) Drain(ctx context.Context, node string, draining bool) (managers.Change, error) {
	method := http.MethodDelete
	if draining {
		method = http.MethodPut
	}
	return call[managers.Change](ctx, c, method, "/v1/nodes/"+segment(node)+"/drain", nil)
}

// Remove takes a dead node out of the cluster.
func (c *Client) Remove(ctx context.Context, node string) (managers.Change, error) {
	return call[managers.Change](ctx, c, http.MethodDelete, "/v1/nodes/"+segment(node), nil)
}

// Send gives a message to an agent, and returns its reply.
func (c *Client) Send(ctx context.Context, t Target, m agents.Message) (agents.Message, error) {
	return call[agents.Message](ctx, c, http.MethodPost, t.path()+"/messages", m)
}

// Trace passes on the latest messages between managers and, to follow, all later ones.
func (c *Client) Trace(ctx context.Context, following bool, each func(managers.Traced) error) error {
	return c.follow(ctx, fmt.Sprint("/v1/trace?follow=", following), func(line []byte, _ bool) error {
		var m managers.Traced
		if err := json.Unmarshal(line, &m); err != nil {
			return fmt.Errorf("read the answer of %s: %w", c.base.Host, err)
		}
		return each(m)
	})
}

// Watch passes on the JSON of each [Sample], until ctx or the run ends. More says that the next
// has already arrived.
func (c *Client) Watch(ctx context.Context, t Target, each func(line []byte, more bool) error) error {
	return c.follow(ctx, t.path()+"/watch", each)
}

func call[T any](ctx context.Context, c *Client, method, path string, body any) (result T, err error) {
	answer, err := c.send(ctx, method, path, body)
	if err != nil {
		return result, err
	}
	defer answer.Close()
	if err := json.NewDecoder(answer).Decode(&result); err != nil {
		return result, managers.Unavailable.Errorf("read the answer of %s: %v", c.base.Host, err)
	}
	return result, nil
}

func (c *Client) follow(ctx context.Context, path string, each func(line []byte, more bool) error) error {
	answer, err := c.send(ctx, http.MethodGet, path, nil)
	if err != nil {
		return err
	}
	defer answer.Close()
	for lines := bufio.NewReaderSize(answer, 64<<10); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) || ctx.Err() != nil {
			return nil
		} else if err != nil {
			return managers.Unavailable.Errorf("lost the connection to %s: %v", c.base.Host, err)
		}
		var failure problem
		if bytes.HasPrefix(line, []byte(`{"error"`)) && json.Unmarshal(line, &failure) == nil {
			return errors.New(failure.Error)
		}
		if err := each(line, lines.Buffered() > 0); err != nil {
			return err
		}
	}
}

// send gives the body as JSON, unless it is an [io.SectionReader] of a file.
func (c *Client) send(ctx context.Context, method, path string, body any) (io.ReadCloser, error) {
	var data []byte
	file, isFile := body.(*io.SectionReader)
	if body != nil && !isFile {
		var err error
		if data, err = json.Marshal(body); err != nil {
			return nil, err
		}
	}
	for base := c.base; ; base.Scheme = "https" {
		req, err := newRequest(ctx, method, base, path, data)
		if err != nil {
			return nil, err
		}
		if isFile { // a refusal comes before any of it is sent
			req.Body, req.GetBody, req.ContentLength = io.NopCloser(io.NewSectionReader(file, 0, file.Size())), nil, file.Size()
			req.Header.Set("Expect", "100-continue")
		}
		req.Header.Set("Authorization", "Bearer "+c.token)
		resp, err := c.http.Do(req)
		if errors.Is(err, io.EOF) {
			return nil, managers.Unavailable.Errorf("no answer from %s: it hung up; the node may have ended, or this is not its --http address", base.Host)
		} else if err != nil {
			return nil, managers.Unavailable.Errorf("no answer from %s: %v", base.Host, errors.Unwrap(err))
		}
		if resp.StatusCode == http.StatusOK {
			return resp.Body, nil
		}
		var failure problem
		plain := json.NewDecoder(io.LimitReader(resp.Body, 16<<20)).Decode(&failure) != nil
		resp.Body.Close()
		// A node that listens beyond loopback speaks HTTPS on loopback too.
		if !plain || resp.StatusCode != http.StatusBadRequest || !c.guessed || base.Scheme == "https" {
			return nil, c.errorOf(resp, failure)
		}
	}
}

// newRequest refuses the two names that no escape gets past the server's router.
func newRequest(ctx context.Context, method string, base url.URL, path string, body []byte) (*http.Request, error) {
	route, _, _ := strings.Cut(path, "?")
	for part := range strings.SplitSeq(route[1:], "/") {
		if name, _ := url.PathUnescape(part); name == "" || name == "/" {
			return nil, managers.Wrong.Errorf("%q is not the name of a model, an agent or a node", name)
		}
	}
	return http.NewRequestWithContext(ctx, method, base.String()+path, bytes.NewReader(body))
}

func (c *Client) errorOf(resp *http.Response, failure problem) error {
	if hash, _ := access.ParseToken(c.token); resp.StatusCode == http.StatusUnauthorized && hash != "" {
		return fmt.Errorf("%s refuses this token: %s", c.base.Host, failure.Error)
	} else if resp.StatusCode == http.StatusUnauthorized {
		return fmt.Errorf("%s refuses this key; give the node's own with --key-file", c.base.Host)
	}
	var diagnostics tsdl.Diagnostics
	for _, d := range failure.Diagnostics {
		diagnostics = append(diagnostics, tsdl.Diagnostic{Place: spec.Place{File: d.File, Line: d.Line, Column: d.Column}, Message: d.Message})
	}
	if diagnostics != nil {
		return diagnostics
	}
	for fault, code := range statusCodes {
		if code == resp.StatusCode && failure.Error != "" {
			return fault.Errorf("%s", failure.Error)
		}
	}
	if resp.StatusCode == http.StatusNotFound {
		return managers.Unknown.Errorf("%s answered %s; it may run an older version, which lacks this command", c.base.Host, resp.Status)
	}
	return fmt.Errorf("%s answered %s %s", c.base.Host, resp.Status, failure.Error)
}
