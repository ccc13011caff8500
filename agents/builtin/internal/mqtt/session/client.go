// Package session is a small MQTT 3.1.1 client for QoS 0 and 1. Its [Publisher] and [Subscriber] are a
// sender and a source, so the platform queues their messages and calls them again after a failure.
package session

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"time"
)

// dialInterval is the least time between two attempts to connect, however many agents share a client.
const dialInterval = 100 * time.Millisecond

// A client holds the connection of all in the process that have the same [Config].
type client struct {
	config Config
	id     string
	users  int // guarded by pool

	// turn is a lock on the fields below, for which a context can stop waiting.
	turn chan struct{}
	conn *conn
	// failure is that of the last attempt to connect, which ended at the time failed.
	failure error
	failed  time.Time
}

var pool = struct {
	sync.Mutex
	clients map[Config]*client
}{clients: map[Config]*client{}}

// randomID returns a client ID of 23 letters and digits, which every broker takes.
func randomID() string { return "tsdl" + rand.Text()[:19] }

// acquire returns the client for a configuration, which the caller must release. A persistent session
// is never shared.
func acquire(config Config) *client {
	pool.Lock()
	defer pool.Unlock()
	c := pool.clients[config]
	if c == nil {
		c = &client{config: config, id: config.ClientID, turn: make(chan struct{}, 1)}
		if c.id == "" {
			c.id = randomID()
		}
		if !config.persistent {
			pool.clients[config] = c
		}
	}
	c.users++
	return c
}

// release gives up one use. The last disconnects, and publishes the will if that is for good.
func (c *client) release(forGood bool) {
	pool.Lock()
	c.users--
	last := c.users == 0
	if last {
		delete(pool.clients, c.config)
	}
	pool.Unlock()
	if last && c.conn != nil {
		c.conn.close(forGood)
	}
}

// connect returns a connection that has not failed yet. The caller must start it.
func (c *client) connect(ctx context.Context) (*conn, error) {
	asked := time.Now()
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	switch {
	case c.conn != nil && c.conn.failure() == nil:
		return c.conn, nil
	case c.failure != nil && c.shared() && asked.Sub(c.failed) < dialInterval:
		return nil, c.failure
	}
	var err error
	c.conn, err = dial(ctx, c.config, c.id)
	if ctx.Err() == nil {
		c.failure, c.failed = err, time.Now()
	}
	return c.conn, err
}

func (c *client) shared() bool {
	pool.Lock()
	defer pool.Unlock()
	return c.users > 1
}

// describe names the broker in an error, unless that is nil.
func (c Config) describe(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("broker %s: %w", c.Address, err)
}
