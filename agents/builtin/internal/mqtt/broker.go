package mqtt

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/mqtt/session"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/tlsparam"
	"github.com/tsdlplatform/tsdl-platform/internal/outbox"
)

// connection holds the parameters that both classes have.
type connection struct {
	Broker   string `param:"broker" required:"true" destination:"address" doc:"The broker, as tcp://host:1883 or tls://host:8883. The scheme and the port may be left out."`
	User     string `param:"user" destination:"true" doc:"The user to log in as."`
	Password string `param:"password" secret:"true" doc:"The user's password. Give it with env, to keep it out of the model."`
	tlsparam.Params
	ClientID  string        `param:"client-id" doc:"The connection's name at the broker. A subscriber at QoS 1 adds a hyphen and its own name. By default the platform chooses one."`
	KeepAlive time.Duration `param:"keep-alive" default:"15s" min:"1s" max:"18h" doc:"How long the broker may be silent before the connection counts as lost."`

	WillTopic   string `param:"will-topic" doc:"A topic on which to say whether the agent is connected."`
	WillPayload string `param:"will-payload" default:"offline" doc:"The last will, which is published on will-topic when the agent ends or its connection is lost."`
	WillOnline  string `param:"will-online" default:"online" doc:"What is published on will-topic at each connect, unless it is empty."`
	WillRetain  bool   `param:"will-retain" default:"true" doc:"Ask the broker to keep the messages on will-topic for new subscribers."`
}

// check reports the problems of the parameters that are known before Start.
func (c *connection) check(s *agents.Shape) error {
	_, err := c.config(s.Files, s.Secrets)
	return err
}

// config reads the parameters, but for the unknown ones.
func (c *connection) config(files agents.Files, unknown []string) (session.Config, error) {
	known := func(param string) bool { return !slices.Contains(unknown, param) }
	config := session.Config{User: c.User, Password: c.Password, ClientID: c.ClientID, KeepAlive: c.KeepAlive}
	var errs []error
	fail := func(param string, err error) {
		if err != nil {
			errs = append(errs, agents.BadParam(param, "%v", err))
		}
	}
	var err error
	if known("broker") {
		config.Address, config.Secure, err = parseBroker(c.Broker)
		if err == nil && !config.Secure && c.Given() {
			err = errors.New("ca, cert, key and server-name are for TLS, so the broker must start with tls://")
		}
		fail("broker", err)
	}
	if (c.Password != "" || !known("password")) && c.User == "" && known("user") {
		fail("password", errors.New("a password needs a user"))
	}
	if c.WillTopic != "" {
		config.Will = session.Will{Topic: c.WillTopic, Payload: c.WillPayload, Online: c.WillOnline, Retain: c.WillRetain}
		fail("will-topic", session.CheckTopic([]byte(c.WillTopic)))
	}
	if len(c.WillPayload) > math.MaxUint16 {
		fail("will-payload", errors.New("a will can have at most 65,535 bytes"))
	}
	config.TLS, err = c.Load(files, unknown)
	return config, errors.Join(append(errs, err)...)
}

// ownClientID returns 23 letters and digits, which every broker takes, and which stay with the agent wherever it runs.
func ownClientID(env agents.Env) string {
	if identity := outbox.IdentityOf(env); identity != nil {
		return "tsd" + identity.ID()
	}
	return "tsd" + agents.ID(env)
}

func parseBroker(text string) (address string, secure bool, err error) {
	if strings.Contains(text, "@") { // the message must not repeat a password
		return "", false, errors.New("give the login in the parameters user and password, not in the address")
	}
	full := text
	if !strings.Contains(text, "://") {
		full = "tcp://" + text
	}
	bad := fmt.Errorf("%q is not an address like tcp://host:1883 or tls://host:8883", text)
	u, err := url.Parse(full)
	if err != nil || u.Hostname() == "" || strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "" {
		return "", false, bad
	}
	if u.Host[0] != '[' && strings.Contains(u.Hostname(), ":") { // a second port, or IPv6 without brackets
		return "", false, bad
	}
	port := cmp.Or(u.Port(), "1883")
	switch u.Scheme {
	case "tcp", "mqtt":
	case "tls", "ssl", "mqtts":
		secure, port = true, cmp.Or(u.Port(), "8883")
	default:
		return "", false, bad
	}
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return "", false, bad
	}
	return net.JoinHostPort(strings.ToLower(u.Hostname()), port), secure, nil
}
