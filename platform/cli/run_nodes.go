package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/reserved"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/api"
)

const (
	maxNodes = 100
	// formTime bounds the start of local nodes, and leaveTime their end.
	formTime, leaveTime = time.Minute, 20 * time.Second
)

func (a *app) runOnNodes(ctx context.Context, path string, f *runFlags) error {
	if f.nodes < 1 || f.nodes > maxNodes {
		return managers.Wrong.Errorf("--nodes must be from 1 to %d", maxNodes)
	}
	classes, err := a.catalogue(ctx, f.classFlags)
	if err != nil {
		return err
	}
	model, err := f.check(ctx, path, classes)
	plugins := classes.Plugins()
	if classes.Close(); err != nil {
		return unlessInterrupted(ctx, err)
	}
	if slices.ContainsFunc(model.Agents, func(a spec.Agent) bool { return a.Shape.Reads == "-" }) {
		return managers.Wrong.Errorf("nodes cannot share standard input; give the model a file")
	}
	f.virtual, f.limit = model.Virtual, cmp.Or(f.limit, durationFlag(model.Duration))
	if _, err := f.key(); err != nil { // made here, so that all nodes find it
		return err
	}
	dir, err := os.MkdirTemp("", "platform-nodes-")
	if err != nil {
		return err
	}
	nodes := &localNodes{dir: dir, logFormat: a.logging.format(), flags: f, plugins: plugins, died: make(chan error, f.nodes)}
	defer nodes.close()
	forming, cancel := context.WithTimeoutCause(ctx, formTime, errors.New("the nodes did not form a cluster in time"))
	defer cancel()
	if err := nodes.form(forming, nodeNames(model, f.nodes)); err != nil {
		return unlessInterrupted(ctx, err)
	}
	run := &remoteRun{clients: nodes.clients, children: make(chan error)}
	if model.Virtual { // in real time, the others take over
		run.children = nodes.died
	} else {
		showDashboard(a.log, nodes.clients[0].Dashboard(), a.console.Terminal())
	}
	return a.runRemotely(ctx, path, f, run)
}

// nodeNames takes the model's containers first.
func nodeNames(m *spec.Model, n int) (names []string) {
	add := func(name string) {
		if len(names) < n && validNodeName(name) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for i := range m.Agents {
		add(m.Agents[i].Container)
	}
	for i := 1; len(names) < n; i++ {
		add(fmt.Sprint("node-", i))
	}
	return names
}

// localNodes are the processes of `run --nodes`.
type localNodes struct {
	logFormat string
	dir       string
	flags     *runFlags
	plugins   []string

	processes []*os.Process
	// lifelines are the nodes' standard inputs. A node ends when its own is closed.
	lifelines []io.Closer
	clients   []*api.Client
	died      chan error
	running   sync.WaitGroup
}

// form starts the nodes, and returns once they are one cluster that can fail over.
func (l *localNodes) form(ctx context.Context, names []string) error {
	if _, err := l.flags.tls.options(slog.New(slog.DiscardHandler)); err != nil {
		return err
	}
	if err := l.start(0, names[0], append(l.flags.tls.args(), "--bootstrap", "--http", cmp.Or(l.flags.http, "127.0.0.1:0"))...); err != nil {
		return err
	}
	first, err := l.find(ctx, 0)
	for i := 1; i < len(names) && err == nil; i++ {
		err = l.start(i, names[i], "--join", first.Bind, "--http", "127.0.0.1:0")
	}
	for i := 1; i < len(names) && err == nil; i++ {
		_, err = l.find(ctx, i)
	}
	if err != nil {
		return err
	}
	return l.await(ctx, func() bool {
		status, err := l.clients[0].Status(ctx)
		alive := slices.DeleteFunc(status.Nodes, func(n managers.NodeStatus) bool { return n.State != "alive" })
		return err == nil && len(alive) == len(names) && (len(names) < 3 || len(status.Warnings) == 0)
	})
}

func (l *localNodes) dataDir(i int) string { return filepath.Join(l.dir, fmt.Sprint(i)) }

func (l *localNodes) start(i int, name string, more ...string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	args := append([]string{"node", "--child", "--name", name, "--data-dir", l.dataDir(i), "--bind", "127.0.0.1:0", "--key-file", l.flags.path}, more...)
	args = append(args, "--log-format", l.logFormat)
	if l.flags.history != 0 {
		args = append(args, "--history", fmt.Sprint(max(l.flags.history, 0)))
	}
	for _, rule := range l.flags.destinations {
		args = append(args, "--allow-env-to", rule)
	}
	for _, plugin := range l.plugins {
		args = append(args, "--plugin", plugin)
	}
	command := exec.Command(self, args...)
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	command.Env = append(os.Environ(), reserved.Environ())
	lifeline, err := command.StdinPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return fmt.Errorf("start node %s: %w", name, err)
	}
	l.processes, l.lifelines = append(l.processes, command.Process), append(l.lifelines, lifeline)
	l.running.Go(func() {
		l.died <- fmt.Errorf("node %s was lost: %w", name, cmp.Or(command.Wait(), errors.New("it ended")))
	})
	return nil
}

// find waits until a node listens, and adds a client for it.
func (l *localNodes) find(ctx context.Context, i int) (found addresses, err error) {
	err = l.await(ctx, func() bool {
		text, err := os.ReadFile(filepath.Join(l.dataDir(i), addressFile))
		return err == nil && json.Unmarshal(text, &found) == nil
	})
	if err != nil {
		return found, err
	}
	k, err := l.flags.key() // a token in the environment is for some other cluster
	if err != nil {
		return found, err
	}
	client, err := api.NewClient(found.HTTP, api.KeyCredentials(k))
	l.clients = append(l.clients, client)
	return found, err
}

func (l *localNodes) await(ctx context.Context, holds func() bool) error {
	for pause := minPoll; !holds(); pause = min(pause+pause/8, maxPoll) {
		select {
		case <-time.After(pause):
		case err := <-l.died:
			return err
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

func (l *localNodes) close() {
	for _, lifeline := range l.lifelines {
		lifeline.Close()
	}
	overdue := time.AfterFunc(leaveTime, func() {
		for _, process := range l.processes {
			_ = process.Kill() // it may have ended by now
		}
	})
	l.running.Wait()
	overdue.Stop()
	os.RemoveAll(l.dir)
}
