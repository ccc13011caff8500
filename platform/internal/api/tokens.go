package api

import (
	"context"
	"net/http"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/access"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
)

// A TokenRequest asks for a new token.
type TokenRequest struct {
	Name  string      `json:"name"`
	Role  access.Role `json:"role"`
	Model string      `json:"model,omitempty"`
	// Expires, unless nil, is how long it lasts, such as 30d.
	Expires *string `json:"expires,omitempty"`
}

// A NewToken has the token's text, which is given out this once.
type NewToken struct {
	managers.Token
	Text string `json:"token"`
}

// A Revocation names the token that has been revoked.
type Revocation struct {
	Revoked string `json:"revoked"`
}

func (h handlers) createToken(r *http.Request, asked TokenRequest) (created NewToken, err error) {
	lasts, err := Terms{For: asked.Expires}.lasting()
	if err != nil {
		return created, err
	}
	if asked.Expires != nil && lasts == 0 {
		return created, managers.Wrong.Errorf("a token cannot last no time; leave the time out for one that lasts until it is revoked")
	}
	text, hash := access.NewToken(h.key.APIPin())
	token, err := h.n.CreateToken(r.Context(), access.Caller{Name: asked.Name, Role: asked.Role, Model: asked.Model}, hash, lasts)
	return NewToken{token, text}, err
}

func (h handlers) tokens(*http.Request) ([]node.TokenStatus, error) { return h.n.Tokens(), nil }

// revokeToken goes on when its request is ended, as that of a token which revokes itself is.
func (h handlers) revokeToken(r *http.Request) (Revocation, error) {
	name := r.PathValue("name")
	return Revocation{name}, h.n.RevokeToken(context.WithoutCancel(r.Context()), name)
}

// CreateToken makes a token.
func (c *Client) CreateToken(ctx context.Context, asked TokenRequest) (NewToken, error) {
	return call[NewToken](ctx, c, http.MethodPost, "/v1/tokens", asked)
}

// Tokens lists the cluster's tokens.
func (c *Client) Tokens(ctx context.Context) ([]node.TokenStatus, error) {
	return call[[]node.TokenStatus](ctx, c, http.MethodGet, "/v1/tokens", nil)
}

// RevokeToken ends a token, and the streams that it has open.
func (c *Client) RevokeToken(ctx context.Context, name string) (Revocation, error) {
	return call[Revocation](ctx, c, http.MethodDelete, "/v1/tokens/"+segment(name), nil)
}
