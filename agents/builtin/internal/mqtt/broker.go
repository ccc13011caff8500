package mqtt

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/mqtt/session"
)

// connection holds the parameters that both classes have. Agents that agree on all of them share
// one connection.
type connection struct {
	Broker    string        `param:"broker" required:"true" doc:"The broker, as tcp://host:1883 or tls://host:8883. The scheme and the port may be left out."`
	User      string        `param:"user" doc:"The user to log in as."`
	Password  string        `param:"password" doc:"The user's password. Give it with env, to keep it out of the model."`
	CA        string        `param:"ca" doc:"A PEM file of the authorities that may sign the broker's certificate. Without it, the system's are trusted."`
	Cert      string        `param:"cert" doc:"A PEM file with a client certificate."`
	Key       string        `param:"key" doc:"A PEM file with the client certificate's key."`
	ClientID  string        `param:"client-id" doc:"The connection's name at the broker. By default it is random or, for a persistent session, derived from the agent."`
	KeepAlive time.Duration `param:"keep-alive" default:"15s" min:"1s" max:"18h" doc:"How long the broker may be silent before the connection counts as lost."`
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
		config.Address, config.TLS, err = parseBroker(c.Broker)
		if err == nil && !config.TLS && c.CA+c.Cert+c.Key != "" {
			err = errors.New("ca, cert and key are for TLS, so the broker must start with tls://")
		}
		fail("broker", err)
	}
	if (c.Password != "" || !known("password")) && c.User == "" && known("user") {
		fail("password", errors.New("a password needs a user"))
	}
	if c.CA != "" {
		config.CA, err = readPEM(files, c.CA)
		if err == nil && !x509.NewCertPool().AppendCertsFromPEM([]byte(config.CA)) {
			err = fmt.Errorf("%s holds no certificate in PEM form", c.CA)
		}
		fail("ca", err)
	}
	if c.Cert+c.Key != "" && known("cert") && known("key") {
		config.Cert, config.Key, err = c.readKeyPair(files)
		errs = append(errs, err)
	}
	return config, errors.Join(errs...)
}

func (c *connection) readKeyPair(files agents.Files) (cert, key string, err error) {
	switch {
	case c.Key == "":
		return "", "", agents.BadParam("cert", "a client certificate needs its key")
	case c.Cert == "":
		return "", "", agents.BadParam("key", "a key needs its client certificate, in cert")
	}
	if cert, err = readPEM(files, c.Cert); err != nil {
		return "", "", agents.BadParam("cert", "%v", err)
	}
	if key, err = readPEM(files, c.Key); err != nil {
		return "", "", agents.BadParam("key", "%v", err)
	}
	if _, err = tls.X509KeyPair([]byte(cert), []byte(key)); err != nil {
		return "", "", agents.BadParam("cert", "%v", err)
	}
	return cert, key, nil
}

func readPEM(files agents.Files, name string) (string, error) {
	const limit = 4 << 20
	f, err := files.Open(name)
	if err != nil {
		return "", err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, limit))
	return string(text), err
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
