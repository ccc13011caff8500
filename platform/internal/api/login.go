package api

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/access"
)

// A tokenStore knows the cluster's tokens by their hashes, as a node does.
type tokenStore interface {
	Authenticate(hash string) (access.Caller, error)
	AwaitTokenEnd(ctx context.Context, hash string) error
}

var errNoToken = errors.New("this needs the header `Authorization: Bearer` with a token, such as the output of `platform token`")

// login returns who makes a request, and the hash of the token unless that is the key's.
func (s *Server) login(r *http.Request, keyToken string) (caller access.Caller, hash string, err error) {
	text, bearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if bearer && subtle.ConstantTimeCompare([]byte(text), []byte(keyToken)) == 1 {
		return access.Caller{Name: access.KeyName, Role: access.Admin}, "", nil
	}
	if hash, _ = access.ParseToken(text); !bearer || hash == "" {
		return caller, "", errNoToken
	}
	caller, err = s.tokens.Authenticate(hash)
	return caller, hash, err
}

func refuseLogin(w http.ResponseWriter, err error) {
	if managers.FaultOf(err) == managers.Unavailable {
		respondError(w, err)
		return
	}
	w.Header().Set("WWW-Authenticate", "Bearer")
	respond(w, http.StatusUnauthorized, problem{Error: err.Error()})
}

// whileValid serves a request until its token is revoked or expires. A stream then gets a last line that says so.
func (s *Server) whileValid(hash string, next http.Handler, w http.ResponseWriter, r *http.Request) {
	if hash == "" {
		next.ServeHTTP(w, r)
		return
	}
	ctx, cancel := context.WithCancelCause(r.Context())
	defer cancel(nil)
	ended := make(chan error, 1)
	go func() {
		err := s.tokens.AwaitTokenEnd(ctx, hash)
		cancel(err)
		ended <- err
	}()
	next.ServeHTTP(w, r.WithContext(ctx))
	cancel(nil)
	if err := <-ended; err != nil && w.Header().Get("Content-Type") == streamType {
		_ = json.NewEncoder(w).Encode(problem{Error: err.Error()}) // the client may have gone
	}
}
