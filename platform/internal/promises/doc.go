// Package promises holds the tests that keep one release from breaking what an earlier one gave its
// users: data folders, and the exported Go API. See docs/architecture.md.
package promises
