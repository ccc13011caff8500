package consensus

import (
	"context"
	"io"
	"log/slog"
	"slices"
	"strings"

	"github.com/hashicorp/go-hclog"
)

// routine starts the messages that raft calls errors, but that any dead peer causes.
var routine = []string{
	"failed to heartbeat", "failed to appendEntries", "failed to make requestVote", "failed to decode incoming",
	"failed to flush response", "failed to accept connection", "failed to install snapshot", "failed to send snapshot",
	"peer has newer term",
}

// raftLogger passes raft's real errors on as such, and all else for debugging.
func raftLogger(log *slog.Logger) hclog.Logger {
	logger := hclog.NewInterceptLogger(&hclog.LoggerOptions{Output: io.Discard, Level: hclog.Off})
	logger.RegisterSink(sink{log})
	return logger
}

type sink struct{ log *slog.Logger }

func (s sink) Accept(_ string, level hclog.Level, message string, args ...any) {
	severity := slog.LevelDebug
	if level == hclog.Error && !slices.ContainsFunc(routine, func(start string) bool { return strings.HasPrefix(message, start) }) {
		severity = slog.LevelError
	}
	s.log.Log(context.Background(), severity, "raft: "+message, args...)
}
