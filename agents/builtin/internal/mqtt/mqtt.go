// Package mqtt holds the classes that exchange messages with an MQTT broker.
package mqtt

import (
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// Classes returns mqtt.subscribe and mqtt.publish.
func Classes() []agents.Class { return []agents.Class{subscribeClass, publishClass} }

// A throttle keeps a stream of bad messages from flooding the log.
type throttle struct{ last time.Time }

func (t *throttle) allow() bool {
	if !t.last.IsZero() && time.Since(t.last) < 10*time.Second {
		return false
	}
	t.last = time.Now()
	return true
}
