// Package tlsparam holds the parameters with which a class secures its connection.
package tlsparam

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// Params is to be embedded in a class.
type Params struct {
	CA         string `param:"ca" destination:"true" doc:"A PEM file of the authorities that may sign the server's certificate. Without it, the system's are trusted."`
	Cert       string `param:"cert" destination:"true" doc:"A PEM file with a client certificate."`
	Key        string `param:"key" destination:"true" doc:"A PEM file with the client certificate's key."`
	ServerName string `param:"server-name" destination:"true" doc:"The name that the server's certificate must have, if that is not the host in its address."`
}

// Given reports whether any of the parameters is set.
func (p Params) Given() bool { return p != Params{} }

// Settings are the parameters with the text of their files. They can be compared.
type Settings struct{ ca, cert, key, serverName string }

// Load reads and checks the files. While a model is checked, unknown is the shape's Secrets.
func (p Params) Load(files agents.Files, unknown []string) (Settings, error) {
	s := Settings{serverName: p.ServerName}
	var badCA, badPair error
	if p.CA != "" {
		s.ca, badCA = read(files, "ca", p.CA)
		if badCA == nil && !x509.NewCertPool().AppendCertsFromPEM([]byte(s.ca)) {
			badCA = agents.BadParam("ca", "%s holds no certificate in PEM form", p.CA)
		}
	}
	if p.Cert+p.Key != "" && !slices.Contains(unknown, "cert") && !slices.Contains(unknown, "key") {
		s.cert, s.key, badPair = p.readPair(files)
	}
	return s, errors.Join(badCA, badPair)
}

func (p Params) readPair(files agents.Files) (cert, key string, err error) {
	switch {
	case p.Key == "":
		return "", "", agents.BadParam("cert", "a client certificate needs its key")
	case p.Cert == "":
		return "", "", agents.BadParam("key", "a key needs its client certificate, in cert")
	}
	if cert, err = read(files, "cert", p.Cert); err != nil {
		return "", "", err
	}
	if key, err = read(files, "key", p.Key); err != nil {
		return "", "", err
	}
	if _, err = tls.X509KeyPair([]byte(cert), []byte(key)); err != nil {
		return "", "", agents.BadParam("cert", "%v", err)
	}
	return cert, key, nil
}

func read(files agents.Files, param, name string) (string, error) {
	const limit = 4 << 20
	f, err := files.Open(name)
	if err != nil {
		return "", agents.BadParam(param, "%v", err)
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, limit))
	if err != nil {
		return "", agents.BadParam(param, "%v", err)
	}
	return string(text), nil
}

// Config returns a new configuration. Its ServerName is empty unless the parameter was given.
func (s Settings) Config() *tls.Config {
	config := &tls.Config{ServerName: s.serverName}
	if s.ca != "" {
		config.RootCAs = x509.NewCertPool()
		config.RootCAs.AppendCertsFromPEM([]byte(s.ca))
	}
	if pair, err := tls.X509KeyPair([]byte(s.cert), []byte(s.key)); err == nil { // Load has checked one that is given
		config.Certificates = []tls.Certificate{pair}
	}
	return config
}
