// Package apitls chooses the certificate that the API shows, and says which ones its clients accept.
package apitls

import (
	"crypto/tls"
	"net"
	"slices"
	"sync"

	"github.com/tsdlplatform/tsdl-platform/platform/internal/key"
)

// pinnedProtocol is what a client offers by ALPN to be shown the derived certificate. It is never negotiated.
const pinnedProtocol = "tsdl-pinned"

// Options choose a server's certificate.
type Options struct {
	// Names are for the derived certificate, beside the machine's own. What is neither a host's name nor an
	// address is left out.
	Names []string
	// Certificate, unless nil, is shown to all clients but those that pin the derived one.
	Certificate *Pair
}

// ServerConfig returns the TLS settings of the API.
func ServerConfig(k *key.Key, options Options) *tls.Config {
	derived := &issuer{key: k, names: options.Names}
	return &tls.Config{MinVersion: tls.VersionTLS13, GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		if options.Certificate != nil && !slices.Contains(hello.SupportedProtos, pinnedProtocol) {
			return options.Certificate.current(), nil
		}
		return derived.certificate(hello.Conn.LocalAddr())
	}}
}

// An issuer keeps the derived certificate up to date with the machine's addresses. It pays no heed to the name
// that a client asks for, or it would vouch for any site.
type issuer struct {
	key   *key.Key
	names []string

	mu     sync.Mutex
	issued *tls.Certificate
}

// certificate returns one that is valid for the address at which a client has reached the server.
func (i *issuer) certificate(reached net.Addr) (*tls.Certificate, error) {
	var local []string
	if tcp, ok := reached.(*net.TCPAddr); ok {
		local = []string{tcp.IP.String()}
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.issued != nil && (local == nil || i.issued.Leaf.VerifyHostname(local[0]) == nil) {
		return i.issued, nil
	}
	issued, err := i.key.APICertificate(classify(slices.Concat(i.names, local, machineNames())))
	if err == nil {
		i.issued = issued
	}
	return issued, err
}
