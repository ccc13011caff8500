package key

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"math/big"
)

// errStranger reports a peer that does not hold the key.
var errStranger = errors.New("the other side has a different key")

// ClusterTLS returns the TLS settings for both ends of a connection between nodes. Each end
// accepts only a peer with this key.
func (k *Key) ClusterTLS() *tls.Config {
	identity := k.identity("cluster")
	config := pinned(identity)
	config.Certificates = []tls.Certificate{certificate(identity)}
	config.ClientAuth = tls.RequireAnyClientCert
	return config
}

// pinned trusts whoever proves in the handshake to hold the private key. Names and dates play no
// part, so addresses can change and clocks can be wrong.
func pinned(identity *ecdsa.PrivateKey) *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13, InsecureSkipVerify: true, SessionTicketsDisabled: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 || !identity.PublicKey.Equal(state.PeerCertificates[0].PublicKey) {
				return errStranger
			}
			return nil
		},
	}
}

// identity derives a private key. It is P-256, because browsers do not accept Ed25519.
func (k *Key) identity(purpose string) *ecdsa.PrivateKey {
	for attempt := 0; ; attempt++ { // one in four billion derivations is not a valid key
		if identity, err := ecdsa.ParseRawPrivateKey(elliptic.P256(), k.Derive(fmt.Sprint(purpose, " tls ", attempt))); err == nil {
			return identity
		}
	}
}

func certificate(identity *ecdsa.PrivateKey) tls.Certificate {
	template := &x509.Certificate{
		SerialNumber: new(big.Int).SetBytes([]byte(rand.Text()[:16])), Subject: pkix.Name{CommonName: "tsdl-platform"},
		NotBefore: validFrom, NotAfter: validUntil,
		KeyUsage: x509.KeyUsageDigitalSignature,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, identity.Public(), identity)
	if err != nil {
		panic(err) // the template and the key are always valid
	}
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: identity}
}
