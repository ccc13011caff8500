// Package uaclient is the OPC UA client of the classes opcua.read and opcua.write, and of the command browse.
//
// It uses gopcua's codec and secure channel, but keeps the session itself. gopcua's own client accepts
// any server's certificate, and hides the socket, which a writer without its lease must be able to discard.
package uaclient

import (
	"cmp"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// Params say which server to use, and how to trust it. They are embedded in the classes.
type Params struct {
	Endpoint    string `param:"endpoint" required:"true" destination:"address" doc:"The server, as opc.tcp://host:4840. The scheme and the port may be left out."`
	Security    string `param:"security" default:"encrypt" enum:"encrypt none" destination:"true" doc:"Whether messages are signed and encrypted."`
	Fingerprint string `param:"fingerprint" destination:"true" doc:"The SHA-256 or SHA-1 fingerprint of the server's certificate, in hex. Separate several with commas."`
	CA          string `param:"ca" destination:"true" doc:"A PEM or DER file with the server's own certificate, or with the authorities that may sign it."`
	Cert        string `param:"cert" destination:"true" doc:"A PEM or DER file with the client's certificate. Without it, one is derived from the cluster's key."`
	Key         string `param:"key" destination:"true" doc:"A PEM or DER file with the RSA key of the client's certificate."`
	User        string `param:"user" destination:"true" doc:"The user to log in as. Without one, the login is anonymous."`
	Password    string `param:"password" secret:"true" doc:"The user's password. Give it with env, to keep it out of the model."`
}

// A Config holds checked parameters, with the contents of their files.
type Config struct {
	endpoint       string
	secure         bool
	trust          trust
	identity       *identity // nil for the one that is derived
	user, password string
}

// Load checks the parameters, except for the unknown ones, and reads their files. Each error is an [agents.Problem].
func (p *Params) Load(files agents.Files, unknown []string) (*Config, error) {
	known := func(param string) bool { return !slices.Contains(unknown, param) }
	c := &Config{secure: p.Security != "none", user: p.User, password: p.Password}
	var errs []error
	fail := func(param string, err error) {
		if err != nil {
			errs = append(errs, agents.BadParam(param, "%v", err))
		}
	}
	var err error
	if known("endpoint") {
		fail("endpoint", c.parseEndpoint(p.Endpoint))
	}
	c.trust.fingerprints, err = parseFingerprints(p.Fingerprint)
	fail("fingerprint", err)
	if p.CA != "" {
		c.trust.certificates, err = readCertificates(files, p.CA)
		fail("ca", err)
	}
	if (p.Password != "" || !known("password")) && p.User == "" && known("user") {
		fail("password", errors.New("a password needs a user"))
	}
	switch {
	case p.Cert+p.Key == "" || !known("cert") || !known("key"):
	case p.Key == "":
		fail("cert", errors.New("a client certificate needs its key"))
	case p.Cert == "":
		fail("key", errors.New("a key needs its client certificate, in cert"))
	default:
		c.identity, err = readIdentity(files, p.Cert, p.Key)
		errs = append(errs, err)
	}
	return c, errors.Join(errs...)
}

func (c *Config) parseEndpoint(text string) error {
	const scheme = "opc.tcp"
	if strings.Contains(text, "@") { // the message must not repeat a password
		return errors.New("give the user and the password by themselves, not in the address")
	}
	bad := errors.New(strconv.Quote(text) + " is not an address like opc.tcp://host:4840")
	if !strings.Contains(text, "://") {
		text = scheme + "://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != scheme || u.Hostname() == "" || u.Host[0] != '[' && strings.Contains(u.Hostname(), ":") {
		return bad
	}
	port := cmp.Or(u.Port(), "4840")
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return bad
	}
	u.Host = net.JoinHostPort(u.Hostname(), port)
	c.endpoint, c.trust.host = u.String(), u.Hostname()
	return nil
}

// readDER returns the file itself or, if that is PEM, those of its blocks whose type has the suffix.
func readDER(files agents.Files, name, suffix string) ([]byte, error) {
	const limit = 4 << 20
	f, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, limit))
	block, rest := pem.Decode([]byte(strings.TrimPrefix(string(data), "\ufeff")))
	if err != nil || block == nil {
		return data, err
	}
	var der []byte
	for ; block != nil; block, rest = pem.Decode(rest) {
		if strings.HasSuffix(block.Type, suffix) {
			der = append(der, block.Bytes...)
		}
	}
	return der, nil
}

func readCertificates(files agents.Files, name string) ([]*x509.Certificate, error) {
	der, err := readDER(files, name, "CERTIFICATE")
	if err != nil {
		return nil, err
	}
	list, err := x509.ParseCertificates(der)
	if err != nil || len(list) == 0 {
		return nil, errors.New(name + " holds no certificate in PEM or DER form")
	}
	return list, nil
}
