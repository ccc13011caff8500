package api

import (
	"context"
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"net/http"

	"github.com/tsdlplatform/tsdl-platform/platform/internal/key"
)

// An Authority signs the certificates that a cluster's nodes make for their APIs.
type Authority struct {
	// Certificate is in PEM form, and Fingerprint is its SHA-256 in hex.
	Certificate string `json:"certificate"`
	Fingerprint string `json:"fingerprint"`
}

// AuthorityOf returns the authority that belongs to a key.
func AuthorityOf(k *key.Key) Authority {
	der := k.Authority().Raw
	return Authority{string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})), fmt.Sprintf("%x", sha256.Sum256(der))}
}

func (h handlers) authority(*http.Request) (Authority, error) { return AuthorityOf(h.key), nil }

// Authority returns that of the node's cluster.
func (c *Client) Authority(ctx context.Context) (Authority, error) {
	return call[Authority](ctx, c, http.MethodGet, "/v1/ca", nil)
}
