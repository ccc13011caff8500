package managers

import "context"

type callerKey struct{}

// WithCaller returns a context whose requests are made in the name of a token.
func WithCaller(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, callerKey{}, name)
}

// Caller returns the name that [WithCaller] was given, or "" for the platform's own requests.
func Caller(ctx context.Context) string {
	name, _ := ctx.Value(callerKey{}).(string)
	return name
}
