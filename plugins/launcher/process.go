package launcher

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/plugins/internal/pb"
	"github.com/tsdlplatform/tsdl-platform/plugins/internal/protocol"
	"github.com/tsdlplatform/tsdl-platform/plugins/internal/remotebox"
)

const (
	startTimeout = 30 * time.Second
	// grace is how long a process is given to do what should take no time: to end, to be reaped,
	// or to release a lane.
	grace = 3 * time.Second
)

var errKilled = errors.New("its process was killed by the platform")

// A Process is one launch of a plugin. It implements [lane.Host].
type Process struct {
	name    string
	log     *slog.Logger
	child   *child
	service pb.PluginClient
	classes []*spec.Class
	// revision is that of the protocol, in the SDK that the plugin was built with.
	revision uint32
	// disconnect fails all calls, in flight or to come.
	disconnect func()
	// release asks the process to end, and waits for that and for go-plugin's goroutines.
	release func()
	relay   sync.WaitGroup

	lastLane atomic.Uint64
	wakes    sync.Map     // of lane numbers to func()
	channels atomic.Int32 // how many lanes have one
	outboxes remotebox.Lender
}

func launch(ctx context.Context, name string, program *program, log *slog.Logger) (*Process, error) {
	path, err := program.locate()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("it did not call plugins.Serve within %v", startTimeout))
	defer cancel()
	c := newChild(path, program.path, log)
	client := plugin.NewClient(&plugin.ClientConfig{
		HandshakeConfig:  protocol.Handshake,
		Plugins:          protocol.Plugins(nil),
		AllowedProtocols: []plugin.Protocol{plugin.ProtocolGRPC},
		GRPCDialOptions:  protocol.DialOptions(),
		StartTimeout:     startTimeout + grace, // the context comes first
		SkipHostEnv:      true,
		UnixSocketConfig: &plugin.UnixSocketConfig{TempDir: socketRoot()},
		Logger:           hclog.NewNullLogger(),
		SyncStdout:       c.output.stream(slog.LevelInfo),
		SyncStderr:       c.output.stream(slog.LevelWarn),
		RunnerFunc: func(_ hclog.Logger, cmd *exec.Cmd, socketDir string) (runner.Runner, error) {
			return c, c.prepare(cmd.Env, socketDir)
		},
	})
	p := &Process{name: name, log: log, child: c, release: sync.OnceFunc(client.Kill)}
	stop := context.AfterFunc(ctx, func() { c.kill(context.Cause(ctx)) })
	err = p.connect(client)
	_ = os.RemoveAll(c.socketDir)
	if !stop() {
		err = context.Cause(ctx)
	}
	if err != nil {
		err = c.diagnose(err)
		p.release()
		return nil, err
	}
	p.relay.Go(p.relayEvents)
	return p, nil
}

func (p *Process) connect(client *plugin.Client) error {
	conn, err := client.Client()
	if err != nil {
		return err
	}
	service, err := conn.Dispense(protocol.Service)
	if err != nil {
		return err
	}
	p.service = service.(pb.PluginClient)
	p.disconnect = func() { _ = conn.(*plugin.GRPCClient).Conn.Close() }
	classes, err := p.service.Classes(context.Background(), new(pb.Empty))
	if err != nil {
		return err
	}
	p.classes, p.revision = protocol.DecodeClasses(classes), classes.Revision
	return nil
}

// Pid returns the id of the process.
func (p *Process) Pid() int { return p.child.cmd.Process.Pid }

// relayEvents passes on wakes and lends outboxes for as long as the process lives, and then cleans up after it.
func (p *Process) relayEvents() {
	events, err := p.service.Events(context.Background(), new(pb.Empty))
	for err == nil {
		var event *pb.Event
		event, err = events.Recv()
		for _, number := range event.GetWoken() {
			if wake, open := p.wakes.Load(number); open {
				wake.(func())()
			}
		}
		if opening := event.GetOpening(); opening != nil {
			p.outboxes.Lend(p.service, opening)
		}
	}
	_ = p.lost(err)
	p.outboxes.Close()
	p.release()
}

// Kill ends the process and its group at once, even if it is frozen. Calls in flight fail.
func (p *Process) Kill() { p.kill(errKilled) }

func (p *Process) kill(cause error) {
	p.child.kill(cause)
	p.disconnect()
}

func (p *Process) close() {
	// go-plugin's request to shut down has no deadline.
	timer := time.AfterFunc(grace, p.Kill)
	defer timer.Stop()
	p.child.blame(errClosed)
	p.release()
	p.relay.Wait()
}

func (p *Process) awaitEnd() {
	select {
	case <-p.child.done:
	case <-time.After(grace):
	}
}

// explain turns the error of a call into one for users.
func (p *Process) explain(ctx context.Context, err error) error {
	code := status.Code(err)
	if _, limited := ctx.Deadline(); limited && code == codes.DeadlineExceeded {
		<-ctx.Done() // the plugin's copy of the deadline can pass first
	}
	switch {
	case ctx.Err() != nil:
		return named(p.name, context.Cause(ctx))
	case code == codes.Unavailable, code == codes.Canceled:
		return p.lost(err)
	}
	return named(p.name, errors.New(status.Convert(err).Message()))
}

// lost follows the loss of the connection, which usually means that the process is dying. It makes
// sure of that, and returns the reason.
func (p *Process) lost(err error) error {
	p.awaitEnd()
	p.kill(fmt.Errorf("the connection to its process was lost: %w", err))
	return named(p.name, p.child.reason())
}

// socketRoot returns the folder for socket folders. A socket's path holds only about 100 bytes.
func socketRoot() string {
	dir := os.TempDir()
	if _, err := os.Stat(dir); os.PathSeparator == '/' && (err != nil || len(dir) > 60) {
		return "/tmp"
	}
	return dir
}
