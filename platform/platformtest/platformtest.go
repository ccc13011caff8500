// Package platformtest runs the real platform command in tests. It serves the project's own tests,
// needs a checkout, and may change between releases.
package platformtest

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"
)

// Patience bounds every wait. It is long, because only a failing test uses it up.
const Patience = 2 * time.Minute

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

	t testing.TB
}

// New returns a shell for a test.
func New(t testing.TB) *Shell {
	t.Helper()
	env := slices.Concat(os.Environ(), privateConfig(t), []string{"PLATFORM_ADDR=", "PLATFORM_KEY_FILE="})
	return &Shell{Dir: t.TempDir(), Env: slices.Clip(env), Binary: Build(t, "platform"), t: t}
}

// privateConfig returns variables that move the user's configuration folder, and none of the caches.
func privateConfig(t testing.TB) []string {
	t.Helper()
	settings, err := goSettings()
	must(t, err)
	config := t.TempDir()
	env := []string{"GOENV=" + settings.GOENV, "GOCACHE=" + settings.GOCACHE, "GOPATH=" + settings.GOPATH}
	switch runtime.GOOS {
	case "windows":
		env = append(env, "AppData="+config)
	case "darwin":
		env = append(env, "HOME="+config)
		caches, err := os.UserCacheDir()
		must(t, err)
		must(t, os.Mkdir(filepath.Join(config, "Library"), 0o700))
		must(t, os.Symlink(caches, filepath.Join(config, "Library", "Caches")))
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
		must(s.t, err)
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

// Start starts a command in the background.
func (s *Shell) Start(args ...string) *Process {
	s.t.Helper()
	return s.Launch(s.Command(args...))
}

// Run runs a command to its end.
func (s *Shell) Run(args ...string) Result {
	s.t.Helper()
	return launch(s.t, s.Command(args...)).Wait()
}

// Expect runs a command, and ends the test unless it exits with the code.
func (s *Shell) Expect(code int, args ...string) Result {
	s.t.Helper()
	return launch(s.t, s.Command(args...)).Expect(code)
}

// OK runs a command that must succeed.
func (s *Shell) OK(args ...string) Result {
	s.t.Helper()
	return s.Expect(0, args...)
}

// Eventually waits for a condition, and ends the test if it does not come about.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	if !poll(holds) {
		t.Fatalf("waited %v in vain for %s", Patience, what)
	}
}

func poll(holds func() bool) bool {
	deadline := time.Now().Add(Patience)
	for pause := 10 * time.Millisecond; !holds(); pause = min(2*pause, 200*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// FreeAddress returns a loopback address at which nothing listens, for a server that the test starts.
func FreeAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func write(t testing.TB, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o600))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
