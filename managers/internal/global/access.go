package global

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

const (
	maxTokens = 1000
	// maxPairings is how many are remembered. One that is forgotten still counts while its model runs.
	maxPairings = 4096
)

func decideAccess(s *State, c *Command, req *contract.Request) (err error) {
	var next contract.Access
	if s.Access != nil {
		next = *s.Access
	}
	var text string
	switch req.Action {
	case contract.CreateToken:
		token := *req.Token
		token.By = req.By
		next.Tokens, err = withToken(next.Tokens, token)
		text = "created " + describeToken(&token)
	case contract.RevokeToken:
		i, found := findToken(next.Tokens, req.Token.Name)
		if !found {
			return contract.Unknown.Errorf("there is no token %q; `platform token list` lists them", req.Token.Name)
		}
		text = "revoked " + describeToken(&next.Tokens[i])
		next.Tokens = slices.Delete(slices.Clone(next.Tokens), i, i+1)
	default:
		next.Pairings = slices.Concat(next.Pairings, req.Pairings)
		next.Pairings = next.Pairings[max(len(next.Pairings)-maxPairings, 0):]
	}
	if c.Access = &next; text != "" {
		c.Events = []contract.Event{{Kind: contract.EventToken, Text: text}}
	}
	return err
}

func findToken(tokens []contract.Token, name string) (int, bool) {
	return slices.BinarySearchFunc(tokens, name, func(t contract.Token, name string) int { return strings.Compare(t.Name, name) })
}

// withToken lets a new token take the name of one that has expired, and the room of all such.
func withToken(tokens []contract.Token, token contract.Token) ([]contract.Token, error) {
	full := len(tokens) >= maxTokens
	tokens = slices.DeleteFunc(slices.Clone(tokens), func(t contract.Token) bool {
		return t.Expired(token.Created) && (full || t.Name == token.Name)
	})
	switch i, found := findToken(tokens, token.Name); {
	case found:
		return nil, contract.Wrong.Errorf("there is already a token %q; revoke it first, or choose another name", token.Name)
	case len(tokens) >= maxTokens:
		return nil, contract.Wrong.Errorf("the cluster has %d tokens, which is its limit; revoke one first", maxTokens)
	default:
		return slices.Insert(tokens, i, token), nil
	}
}

func describeToken(t *contract.Token) string {
	text := fmt.Sprintf("the token %s, with the role %s", t.Name, t.Role)
	if t.Model != "" {
		text += " for model " + t.Model
	}
	if !t.Expires.IsZero() {
		text += ", until " + t.Expires.UTC().Format(time.RFC3339)
	}
	return text
}
