package node

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/managers/protocol"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/access"
	"github.com/tsdlplatform/tsdl-platform/storage"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// errUnknownToken reports a token that was never made here, or has been revoked.
var errUnknownToken = errors.New("the token is unknown here, or has been revoked")

// CreateToken stores the hash of a new token. One that lasts zero never expires.
func (n *Node) CreateToken(ctx context.Context, holder access.Caller, hash string, lasts time.Duration) (managers.Token, error) {
	now := n.Date().UTC()
	token := managers.Token{Name: holder.Name, Role: string(holder.Role), Model: holder.Model, By: managers.Caller(ctx), Created: now, Hash: hash}
	if lasts != 0 {
		token.Expires = now.Add(lasts)
	}
	if err := holder.Check(); err != nil {
		return token, err
	}
	if err := tsdl.CheckName(holder.Model); holder.Model != "" && err != nil {
		return token, managers.Wrong.Errorf("the model's name: %v", err)
	}
	return token, n.changeAccess(ctx, managers.Request{Action: managers.CreateToken, Token: &token})
}

// RevokeToken returns once all nodes in reach refuse the token.
func (n *Node) RevokeToken(ctx context.Context, name string) error {
	return n.changeAccess(ctx, managers.Request{Action: managers.RevokeToken, Token: &managers.Token{Name: name}})
}

// A TokenStatus is a token in a list.
type TokenStatus struct {
	managers.Token
	Expired bool `json:"expired,omitempty"`
}

// Tokens lists the cluster's tokens by name.
func (n *Node) Tokens() []TokenStatus {
	known, _ := n.managers.Access()
	list, now := []TokenStatus{}, n.Date()
	for _, t := range known.Tokens {
		list = append(list, TokenStatus{t, t.Expired(now)})
	}
	return list
}

// Authenticate returns the holder of the token that has a hash. Its error is of the fault Unavailable if the node cannot tell yet.
func (n *Node) Authenticate(hash string) (access.Caller, error) {
	known, current := n.managers.Access()
	switch i := slices.IndexFunc(known.Tokens, func(t managers.Token) bool { return t.Hash == hash }); {
	case i < 0 && !current:
		return access.Caller{}, managers.Unavailable.Errorf("node %s has not caught up with its cluster, and does not know this token so far", n.config.Name)
	case i < 0:
		return access.Caller{}, errUnknownToken
	case known.Tokens[i].Expired(n.Date()):
		return access.Caller{}, fmt.Errorf("the token %q expired at %s", known.Tokens[i].Name, known.Tokens[i].Expires.Format(time.RFC3339))
	default:
		return access.CallerOf(&known.Tokens[i]), nil
	}
}

// AwaitTokenEnd returns why a token is no longer good, or nil if ctx ends first.
func (n *Node) AwaitTokenEnd(ctx context.Context, hash string) error {
	for {
		changed := n.managers.Changed()
		caller, err := n.Authenticate(hash)
		if err != nil {
			return err
		}
		var due <-chan time.Time
		if !caller.Expires.IsZero() {
			due = time.After(min(caller.Expires.Sub(n.Date()), time.Second)) // the date may be set meanwhile
		}
		select {
		case <-changed:
		case <-due:
		case <-ctx.Done():
			return nil
		}
	}
}

// A single node has no raft, so it keeps its access among its checkpoints: a byte with the version, and the message Access.
const (
	savedAccess        = "access"
	savedAccessVersion = 1
)

var accessCodec = protocol.For[managers.Access]("Access")

func (n *Node) changeAccess(ctx context.Context, req managers.Request) error {
	if _, err := n.Request(ctx, req); err != nil {
		return err
	}
	return n.saveAccess()
}

// saveAccess does nothing in a cluster, or without a data folder.
func (n *Node) saveAccess() error {
	if n.cluster != nil || n.dir == nil {
		return nil
	}
	n.savingAccess.Lock()
	defer n.savingAccess.Unlock()
	latest, _ := n.managers.Access()
	err := n.store.PutCheckpoint(savedAccess, []storage.Entry{{Name: savedAccess, Data: accessCodec.Append([]byte{savedAccessVersion}, &latest)}})
	if err == nil {
		err = n.persist()
	}
	if err != nil {
		return fmt.Errorf("the change is in force, but would not outlast a restart: %w", err)
	}
	return nil
}

// loadAccess returns nil if none was saved.
func (n *Node) loadAccess() (*managers.Access, error) {
	data, err := n.store.Checkpoint(savedAccess, savedAccess)
	if errors.Is(err, storage.ErrNotFound) {
		return nil, nil
	}
	if err == nil && (len(data) == 0 || data[0] != savedAccessVersion) {
		err = errors.New("they are in the format of a later release")
	}
	var saved managers.Access
	if err == nil {
		saved, err = accessCodec.DecodeStrict(data[1:])
	}
	if err != nil {
		return nil, fmt.Errorf("read the tokens in %s: %w", n.config.DataDir, err)
	}
	return &saved, nil
}
