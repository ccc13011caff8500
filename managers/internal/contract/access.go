package contract

import "time"

// What a local manager asks of the global manager about [Access].
const (
	CreateToken Action = "create-token"
	RevokeToken Action = "revoke-token"
	Approve     Action = "approve"
)

// Access is what the cluster allows to those who do not have its key. It is never changed, only replaced.
type Access struct {
	// Tokens are sorted by name.
	Tokens []Token
	// Pairings are those that admins have applied, oldest first.
	Pairings []Pairing
}

// A Token is what the cluster knows of one. Its text cannot be had from that.
type Token struct {
	Name string `json:"name"`
	Role string `json:"role"`
	// Model, unless empty, is the only one that it is for.
	Model string `json:"model,omitempty"`
	// By names the token that created it.
	By      string    `json:"by,omitempty"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires,omitzero"`
	// Hash is the SHA-256 of its secret, in hex.
	Hash string `json:"-"`
}

// Expired reports whether the token has run out at a date.
func (t *Token) Expired(date time.Time) bool { return !t.Expires.IsZero() && !date.Before(t.Expires) }

// A Pairing says that a model has sent an environment variable to some destination. Digest stands for both.
type Pairing struct{ Model, Digest string }
