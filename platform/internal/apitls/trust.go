package apitls

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"

	"github.com/tsdlplatform/tsdl-platform/platform/internal/key"
)

// Trust says which servers a client accepts. If it is empty, the system's authorities decide.
type Trust struct {
	// Pin, unless empty, accepts a derived certificate, whatever its names.
	Pin key.Pin
	// Authorities, unless nil, accept a certificate that they have signed for the server's name.
	Authorities *x509.CertPool
}

// LoadAuthorities reads a PEM file.
func LoadAuthorities(path string) (*x509.CertPool, error) {
	text, _, err := readPEM(path, "CERTIFICATE")
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("the certificates in %s are damaged", path)
	}
	return pool, nil
}

// Config returns the TLS settings of a client that connects to a host.
func (t Trust) Config(host string) *tls.Config {
	// Go's own check is replaced, not skipped: it cannot accept a pin.
	config := &tls.Config{MinVersion: tls.VersionTLS13, InsecureSkipVerify: true, VerifyConnection: func(state tls.ConnectionState) error {
		return t.verify(host, state.PeerCertificates)
	}}
	if t.Pin != "" {
		config.NextProtos = []string{"http/1.1", pinnedProtocol}
	}
	return config
}

// verify takes a chain that is not empty.
func (t Trust) verify(host string, chain []*x509.Certificate) error {
	switch {
	case key.PinOf(chain[0]) == t.Pin:
		return nil
	case t.Pin != "" && t.Authorities == nil:
		return errors.New("the other side has a different key; if it is a proxy, give its authority with --ca-file")
	}
	options := x509.VerifyOptions{DNSName: host, Roots: t.Authorities, Intermediates: x509.NewCertPool()}
	for _, c := range chain[1:] {
		options.Intermediates.AddCert(c)
	}
	_, err := chain[0].Verify(options)
	switch {
	case errors.As(err, new(x509.UnknownAuthorityError)):
		return fmt.Errorf("%w; give its authority, as `platform ca` prints it, with --ca-file", err)
	case errors.As(err, new(x509.HostnameError)):
		return fmt.Errorf("%w; a node takes further names with --tls-name", err)
	}
	return err
}
