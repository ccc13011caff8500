// Package access says who makes a request, and what that caller may do.
package access

import (
	"context"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers"
)

// A Role is what a token may do. Each allows all that those before it do.
type Role string

// The roles.
const (
	View     Role = "view"
	Operate  Role = "operate"
	Engineer Role = "engineer"
	Admin    Role = "admin"
)

var roles = []Role{View, Operate, Engineer, Admin}

// Valid reports whether r is one of the roles.
func (r Role) Valid() bool { return slices.Contains(roles, r) }

// Allows reports whether r may do what needs the given role. A role that is not valid allows nothing,
// and nothing allows it.
func (r Role) Allows(needed Role) bool {
	return needed.Valid() && slices.Index(roles, r) >= slices.Index(roles, needed)
}

// KeyName is the name of the token that is derived from the cluster's key.
const KeyName = "key"

// A Caller is the token that makes a request.
type Caller struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
	// Model, unless empty, is the only model that it may see or change.
	Model   string    `json:"model,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
}

type callerKey struct{}

// With returns a context whose requests are the caller's.
func With(ctx context.Context, c Caller) context.Context {
	return context.WithValue(managers.WithCaller(ctx, c.Name), callerKey{}, c)
}

// From returns the caller of a request. The platform's own requests have an admin without a name.
func From(ctx context.Context) Caller {
	if c, ok := ctx.Value(callerKey{}).(Caller); ok {
		return c
	}
	return Caller{Role: Admin}
}

// Sees reports whether the caller may know of a model.
func (c Caller) Sees(model string) bool { return c.Model == "" || c.Model == model }

// Need refuses a caller whose role is below the given one. What completes "may not", as in "send a plugin".
func (c Caller) Need(role Role, what string) error {
	if c.Role.Allows(role) {
		return nil
	}
	return managers.Forbidden.Errorf("the token %q has the role %s, and may not %s; that needs the role %s", c.Name, c.Role, what, role)
}

// NeedModel refuses a caller that is limited to another model. It says the same whether or not the model exists.
func (c Caller) NeedModel(model string) error {
	if c.Sees(model) {
		return nil
	}
	return managers.Forbidden.Errorf("the token %q is limited to another model than %q", c.Name, model)
}
