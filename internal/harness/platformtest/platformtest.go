// Package platformtest runs the real platform command in tests. It needs a checkout.
package platformtest

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/internal/harness"
)

// Patience is [harness.Patience].
const Patience = harness.Patience

type (
	// A Process is a command that a shell has started.
	Process = harness.Process
	// A Result is what a shell's command has printed.
	Result = harness.Result
)

// A Shell is where one test gives its commands. It has a key and beacons of its own, so its client
// commands find only its own runs. Copy it to give some commands another folder, environment or prefix.
type Shell struct {
	// Dir is the working folder, which starts empty.
	Dir string
	// Env is the environment, in which later entries win.
	Env []string
	// Prefix goes before every command, as "ip netns exec NAME" does.
	Prefix []string
	// Binary is the program, at first the platform.
	Binary string
	// Data is the folder, within Dir, that holds a data folder for each node, at first "data".
	Data string
	// Logs, unless empty, is the folder in which each node has one log for all its processes.
	Logs string

	t testing.TB
}

// New returns a shell for a test.
func New(t testing.TB) *Shell {
	t.Helper()
	env := slices.Concat(os.Environ(), privateConfig(t), []string{"PLATFORM_ADDR=", "PLATFORM_KEY_FILE=", "PLATFORM_TOKEN="})
	return &Shell{Dir: t.TempDir(), Env: slices.Clip(env), Binary: Build(t, "platform"), Data: dataFolders, t: t}
}

// For returns a copy of the shell for a subtest.
func (s *Shell) For(t testing.TB) *Shell {
	sub := *s
	sub.t = t
	return &sub
}

// privateConfig returns variables that move the user's configuration folder, and none of the caches.
func privateConfig(t testing.TB) []string {
	t.Helper()
	settings, err := goSettings()
	harness.Must(t, err)
	config := t.TempDir()
	env := []string{"GOENV=" + settings.GOENV, "GOCACHE=" + settings.GOCACHE, "GOPATH=" + settings.GOPATH}
	switch runtime.GOOS {
	case "windows":
		env = append(env, "AppData="+config)
	case "darwin":
		env = append(env, "HOME="+config)
		caches, err := os.UserCacheDir()
		harness.Must(t, err)
		harness.Must(t, os.Mkdir(filepath.Join(config, "Library"), 0o700))
		harness.Must(t, os.Symlink(caches, filepath.Join(config, "Library", "Caches")))
		config = filepath.Join(config, "Library", "Application Support")
	default:
		env = append(env, "XDG_CONFIG_HOME="+config)
	}
	// The go command's telemetry would write here from a process that outlives the test.
	write(t, filepath.Join(config, "go", "telemetry", "mode"), "off")
	return env
}

// Path returns the absolute path of a file in the working folder.
func (s *Shell) Path(name string) string { return filepath.Join(s.Dir, name) }

// Write creates or replaces a file in the working folder.
func (s *Shell) Write(name, text string) {
	s.t.Helper()
	write(s.t, s.Path(name), text)
}

// Read returns a file of the working folder, or nothing if there is none yet.
func (s *Shell) Read(name string) string {
	s.t.Helper()
	data, err := os.ReadFile(s.Path(name))
	if !os.IsNotExist(err) {
		harness.Must(s.t, err)
	}
	return string(data)
}

// Command returns a command for [Shell.Launch].
func (s *Shell) Command(args ...string) *exec.Cmd {
	line := slices.Concat(s.Prefix, []string{s.Binary}, args)
	cmd := exec.Command(line[0], line[1:]...)
	cmd.Dir, cmd.Env = s.Dir, slices.Clip(s.Env)
	return cmd
}

// Launch starts a command in the background, as [harness.Launch] does.
func (s *Shell) Launch(cmd *exec.Cmd) *Process {
	s.t.Helper()
	return harness.Launch(s.t, cmd)
}

// Start starts a command in the background.
func (s *Shell) Start(args ...string) *Process {
	s.t.Helper()
	return s.Launch(s.Command(args...))
}

// Run runs a command to its end.
func (s *Shell) Run(args ...string) Result {
	s.t.Helper()
	return harness.Run(s.t, s.Command(args...))
}

// Expect runs a command, and ends the test unless it exits with the code.
func (s *Shell) Expect(code int, args ...string) Result {
	s.t.Helper()
	return harness.Expect(s.t, code, s.Command(args...))
}

// OK runs a command that must succeed.
func (s *Shell) OK(args ...string) Result {
	s.t.Helper()
	return s.Expect(0, args...)
}

// Eventually is [harness.Eventually].
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	harness.Eventually(t, what, holds)
}

// FreeAddress is [harness.FreeAddress].
func FreeAddress(t testing.TB) string {
	t.Helper()
	return harness.FreeAddress(t)
}

func write(t testing.TB, path, text string) {
	t.Helper()
	harness.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	harness.Must(t, os.WriteFile(path, []byte(text), 0o600))
}
