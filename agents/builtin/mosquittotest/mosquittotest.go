// Package mosquittotest runs a real Mosquitto broker, and its command-line clients, on loopback.
// It serves the project's own tests, and may change between releases.
package mosquittotest

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

const timeout = 30 * time.Second

// A Broker is a Mosquitto process with a port of its own. By default it keeps nothing over a
// restart. It is stopped when the test ends.
type Broker struct {
	// Address is the host and port, which a model can give as its broker.
	Address string

	t      testing.TB
	port   string
	config string
	server *process
}

// Start starts a broker. The settings are added to its configuration file, after those that admit
// anonymous clients on its port.
func Start(t testing.TB, settings ...string) *Broker {
	t.Helper()
	b := New(t, settings...)
	b.Start()
	return b
}

// New is like [Start], but leaves the broker down.
func New(t testing.TB, settings ...string) *Broker {
	t.Helper()
	Program(t, "mosquitto")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	b := &Broker{t: t, Address: listener.Addr().String(), config: filepath.Join(t.TempDir(), "mosquitto.conf")}
	b.port = strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	lines := append([]string{
		"user root", // as root it would otherwise become a user who cannot read the test's files
		"log_type error", "log_type warning", "log_type notice", "log_type information",
		"log_type subscribe", "log_type unsubscribe", "log_timestamp false",
		"max_queued_messages 1000000", "set_tcp_nodelay true",
		"listener " + b.port + " 127.0.0.1", "allow_anonymous true",
	}, settings...)
	if err := os.WriteFile(b.config, []byte(strings.Join(lines, "\n")+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Stop)
	return b
}

// Program returns the path of one of Mosquitto's programs. If there is none it skips the test, or
// fails it when CI is true.
func Program(t testing.TB, name string) string {
	t.Helper()
	for _, dir := range []string{"", "/usr/sbin/", "/usr/local/sbin/", "/opt/homebrew/sbin/"} {
		if path, err := exec.LookPath(dir + name); err == nil {
			return path
		}
	}
	if os.Getenv("CI") == "true" {
		t.Fatalf("%s is not installed", name)
	}
	t.Skipf("%s is not installed", name)
	return ""
}

// Start starts a broker that is down, on the same port as before, and waits until it listens.
func (b *Broker) Start() {
	b.t.Helper()
	b.server = launch(b.t, "mosquitto", "-c", b.config)
	b.AwaitLog(" running\n", 1)
}

// Stop kills the broker, if it is up.
func (b *Broker) Stop() {
	if b.server != nil {
		b.server.stop()
	}
}

// Shutdown lets the broker end in good order, so that one with persistence saves its sessions.
func (b *Broker) Shutdown() {
	b.t.Helper()
	if err := b.server.cmd.Process.Signal(os.Interrupt); err != nil {
		b.t.Skipf("cannot interrupt Mosquitto here: %v", err)
	}
	<-b.server.exited
}

// Log returns what the broker has logged since its latest start.
func (b *Broker) Log() string { return b.server.String() }

// AwaitLog waits until [Broker.Log] holds the text n times.
func (b *Broker) AwaitLog(text string, n int) {
	b.t.Helper()
	b.server.await(b.t, text, n)
}

// AwaitSubscription waits until some client has subscribed to the filter since the latest start.
func (b *Broker) AwaitSubscription(filter string) {
	b.t.Helper()
	b.AwaitLog(" "+filter+"\n", 1)
}

// Publish sends each payload, a line of text, as a message of QoS 1 with mosquitto_pub.
func (b *Broker) Publish(topic string, payloads ...string) {
	b.t.Helper()
	b.Pub(strings.Join(payloads, "\n")+"\n", "-q", "1", "-t", topic, "-l")
}

// Pub runs mosquitto_pub against the broker, with the given standard input and further arguments.
func (b *Broker) Pub(stdin string, args ...string) {
	b.t.Helper()
	cmd := exec.CommandContext(b.t.Context(), Program(b.t, "mosquitto_pub"), append([]string{"-h", "127.0.0.1", "-p", b.port}, args...)...)
	cmd.Stdin = strings.NewReader(stdin)
	if output, err := cmd.CombinedOutput(); err != nil {
		b.t.Fatalf("mosquitto_pub: %v: %s", err, output)
	}
}

// A Subscriber is a mosquitto_sub process.
type Subscriber struct {
	t      testing.TB
	client *process
}

// Subscribe starts mosquitto_sub at QoS 1 with any further arguments, and waits until it has subscribed.
func (b *Broker) Subscribe(filter string, args ...string) *Subscriber {
	b.t.Helper()
	line := " 1 " + filter + "\n"
	before := strings.Count(b.Log(), line)
	client := launch(b.t, "mosquitto_sub", append([]string{"-h", "127.0.0.1", "-p", b.port, "-q", "1", "-v", "-t", filter}, args...)...)
	b.t.Cleanup(client.stop)
	b.AwaitLog(line, before+1)
	return &Subscriber{b.t, client}
}

// Await waits for at least n messages, and returns all so far, each as its topic, a space and its payload.
func (s *Subscriber) Await(n int) []string {
	s.t.Helper()
	lines := strings.Split(s.client.await(s.t, "\n", n), "\n")
	return lines[:len(lines)-1]
}

// Stop kills the subscriber before the test ends.
func (s *Subscriber) Stop() { s.client.stop() }

// A process collects what a program prints.
type process struct {
	cmd    *exec.Cmd
	exited chan struct{}
	mu     sync.Mutex
	output strings.Builder
}

func launch(t testing.TB, name string, args ...string) *process {
	t.Helper()
	p := &process{cmd: exec.Command(Program(t, name), args...), exited: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = p, p
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = p.cmd.Wait() // await reports an early end
		close(p.exited)
	}()
	return p
}

func (p *process) stop() {
	_ = p.cmd.Process.Kill() // it may have ended already
	<-p.exited
}

func (p *process) Write(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(b)
}

func (p *process) String() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return strings.ReplaceAll(p.output.String(), "\r\n", "\n")
}

func (p *process) await(t testing.TB, text string, n int) string {
	t.Helper()
	for deadline, ended := time.Now().Add(timeout), false; ; {
		output := p.String()
		count := strings.Count(output, text)
		if count >= n {
			return output
		}
		if ended || time.Now().After(deadline) {
			t.Fatalf("%s printed %q %d times, not %d; its output ends:\n%s", p.cmd.Path, text, count, n, output[max(len(output)-2000, 0):])
		}
		select {
		case <-p.exited:
			ended = true
		case <-time.After(5 * time.Millisecond):
		}
	}
}
