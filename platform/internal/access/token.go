package access

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/key"
)

// TokenPrefix starts a token's text, and is the version of its format. Its secret follows, and after another dot the pin of the API.
const TokenPrefix = "tsdl-token-1."

// NewToken returns a token's text, and the hash by which the cluster knows it. The secret is random and long, so
// a quick hash is enough.
func NewToken(pin key.Pin) (text, hash string) {
	text = TokenPrefix + rand.Text() + "." + string(pin)
	hash, _ = ParseToken(text)
	return text, hash
}

// ParseToken returns nothing for a text that is not from [NewToken].
func ParseToken(text string) (hash string, pin key.Pin) {
	rest, prefixed := strings.CutPrefix(text, TokenPrefix)
	secret, after, dotted := strings.Cut(rest, ".")
	if !prefixed || !dotted {
		return "", ""
	}
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:]), key.Pin(after)
}

// tokenName leaves the length to maxName, since a counted repeat of these classes takes megabytes to compile.
var tokenName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pN][\pL\pN_.@-]*$`) })

const maxName = 64

// Check refuses a name or a role that no new token can have.
func (c Caller) Check() error {
	switch {
	case !tokenName().MatchString(c.Name) || utf8.RuneCountInString(c.Name) > maxName:
		return managers.Wrong.Errorf(`a token's name begins with a letter or a digit, and has up to 64 of those and "_.@-", unlike %q`, c.Name)
	case strings.EqualFold(c.Name, KeyName):
		return managers.Wrong.Errorf("%q is the name of the key's own token", KeyName)
	case !c.Role.Valid():
		return managers.Wrong.Errorf("there is no role %q; the roles are view, operate, engineer and admin", c.Role)
	case c.Role == Admin && c.Model != "":
		return managers.Wrong.Errorf("an admin can make tokens and run code on the nodes, and so cannot be limited to one model; use the role engineer")
	}
	return nil
}

// CallerOf describes the holder of a token.
func CallerOf(t *managers.Token) Caller {
	return Caller{Name: t.Name, Role: Role(t.Role), Model: t.Model, Expires: t.Expires}
}
