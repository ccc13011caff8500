package key

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"fmt"
	"io"
	"math/big"
	"net"
	"time"
)

// Certificates are valid at any date, because a node may start without one, and run for years. Apple's limit
// on a certificate's lifetime spares those that begin before 2019.
var (
	validFrom  = time.Unix(0, 0)
	validUntil = time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)
)

// A Pin identifies a public key, in 22 characters of base64url.
type Pin string

// PinOf returns the pin of a certificate's public key.
func PinOf(c *x509.Certificate) Pin { return pinOf(c.RawSubjectPublicKeyInfo) }

func pinOf(publicKeyInfo []byte) Pin {
	sum := sha256.Sum256(publicKeyInfo)
	return Pin(base64.RawURLEncoding.EncodeToString(sum[:16]))
}

// APIPin returns the pin of every certificate from [Key.APICertificate]. It is no secret.
func (k *Key) APIPin() Pin {
	info, err := x509.MarshalPKIXPublicKey(k.identity("api").Public())
	if err != nil {
		panic(err) // P-256 is always supported
	}
	return pinOf(info)
}

// Authority returns the certificate that signs those of the API. Its bytes depend on the key alone.
// Nodes do not accept each other by it.
func (k *Key) Authority() *x509.Certificate {
	signer, id := k.identity("authority"), k.Derive("authority id")[:20]
	template := &x509.Certificate{
		// The name tells clusters apart, for a client that trusts several.
		Subject:      pkix.Name{CommonName: fmt.Sprintf("TSDL platform authority %x", id[:6])},
		SerialNumber: new(big.Int).SetBytes(id[:16]), SubjectKeyId: id, NotBefore: validFrom, NotAfter: validUntil,
		BasicConstraintsValid: true, IsCA: true, MaxPathLenZero: true,
		KeyUsage: x509.KeyUsageCertSign, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	authority, err := sign(template, template, signer.Public(), deterministic{signer})
	if err != nil {
		panic(err) // the template and the key are always valid
	}
	return authority
}

// APICertificate issues a server's certificate. All of them have the same key pair, which clients may pin.
func (k *Key) APICertificate(names []string, addresses []net.IP) (*tls.Certificate, error) {
	identity := k.identity("api")
	leaf, err := sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: "TSDL platform node"}, DNSNames: names, IPAddresses: addresses,
		SubjectKeyId: k.Derive("api id")[:20], NotBefore: validFrom, NotAfter: validUntil, BasicConstraintsValid: true,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, k.Authority(), identity.Public(), k.identity("authority"))
	if err != nil {
		return nil, fmt.Errorf("make the API's certificate: %w", err)
	}
	return &tls.Certificate{Certificate: [][]byte{leaf.Raw}, PrivateKey: identity, Leaf: leaf}, nil
}

// sign gives the certificate a random serial number, unless the template has one.
func sign(template, issuer *x509.Certificate, public crypto.PublicKey, signer crypto.Signer) (*x509.Certificate, error) {
	der, err := x509.CreateCertificate(rand.Reader, template, issuer, public, signer)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(der)
}

// deterministic signs as RFC 6979 says, so the same message always gets the same signature.
type deterministic struct{ *ecdsa.PrivateKey }

func (d deterministic) Sign(_ io.Reader, digest []byte, opts crypto.SignerOpts) ([]byte, error) {
	return d.PrivateKey.Sign(nil, digest, opts)
}
