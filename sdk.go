// Package tsdlplatform carries the source of the SDK, so that the platform's binary can start a
// plugin that builds without a checkout. The program is in the folder platform.
package tsdlplatform

import "embed"

// SDK holds go.mod, go.sum and the packages that a plugin and its tests need.
//
//go:embed go.mod go.sum
//go:embed agents/*.go agents/agenttest/*.go
//go:embed internal/batch/*.go internal/cell/*.go internal/connector/*.go internal/cputime/*.go internal/graph/*.go internal/host/*.go internal/instant/*.go internal/keyed/*.go
//go:embed internal/lane/*.go internal/outbox/*.go internal/port/*.go internal/prefetch/*.go internal/prefetch/*.s internal/reserved/*.go internal/secret/*.go internal/spec/*.go internal/state/*.go internal/wakeup/*.go internal/wire/*.go internal/zone/*.go
//go:embed plugins/*.go plugins/internal/*/*.go
var SDK embed.FS
