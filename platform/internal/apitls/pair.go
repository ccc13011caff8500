package apitls

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"
)

const (
	// reloadInterval is the least time between two readings of a pair's files.
	reloadInterval = time.Second
	maxPEM         = 4 << 20
)

// A Pair is a certificate and its private key, in files that may be renewed at any time.
type Pair struct {
	certFile, keyFile string
	log               *slog.Logger

	mu     sync.Mutex
	loaded *tls.Certificate
	read   time.Time
	// trouble is the last failure that was logged.
	trouble string
}

// LoadPair reads two PEM files, which may be the same.
func LoadPair(certFile, keyFile string, log *slog.Logger) (*Pair, error) {
	p := &Pair{certFile: certFile, keyFile: keyFile, log: log, read: time.Now()}
	var err error
	if p.loaded, err = readPair(certFile, keyFile); err != nil {
		return nil, err
	}
	p.checkDates()
	return p, nil
}

// checkDates only warns, since it may be the machine's date that is wrong.
func (p *Pair) checkDates() {
	if leaf, now := p.loaded.Leaf, time.Now(); now.Before(leaf.NotBefore) || now.After(leaf.NotAfter) {
		p.log.Warn("the API's certificate is not valid at this machine's date", "file", p.certFile, "from", leaf.NotBefore, "until", leaf.NotAfter)
	}
}

// current returns the last good pair that the files have held.
func (p *Pair) current() *tls.Certificate {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.read) < reloadInterval {
		return p.loaded
	}
	renewed, err := readPair(p.certFile, p.keyFile)
	p.read = time.Now()
	if err != nil {
		if err.Error() != p.trouble {
			p.log.Warn("cannot use the API's renewed certificate, and keeps the one before", "error", err)
		}
		p.trouble = err.Error()
		return p.loaded
	}
	changed := !renewed.Leaf.Equal(p.loaded.Leaf)
	p.loaded, p.trouble = renewed, ""
	if changed {
		p.log.Info("the API has a renewed certificate", "until", renewed.Leaf.NotAfter)
		p.checkDates()
	}
	return p.loaded
}

func readPair(certFile, keyFile string) (*tls.Certificate, error) {
	chain, _, err := readPEM(certFile, "CERTIFICATE")
	if err != nil {
		return nil, err
	}
	if !allSound(chain) { // clients would be shown a chain with a gap
		return nil, fmt.Errorf("a certificate in %s is damaged or cut short", certFile)
	}
	private, block, err := readPEM(keyFile, "PRIVATE KEY")
	if err != nil {
		return nil, err
	}
	if strings.Contains(block.Type+block.Headers["Proc-Type"], "ENCRYPTED") {
		return nil, fmt.Errorf("the private key in %s has a passphrase; remove it with `openssl pkey`", keyFile)
	}
	pair, err := tls.X509KeyPair(chain, private)
	if err == nil && pair.Leaf == nil {
		pair.Leaf, err = x509.ParseCertificate(pair.Certificate[0])
	}
	if err != nil {
		return nil, fmt.Errorf("the key in %s does not go with the first certificate in %s: %w", keyFile, certFile, err)
	}
	return &pair, nil
}

// allSound reports whether every certificate that begins in a text can be read.
func allSound(text []byte) bool {
	left := bytes.Count(text, []byte("-----BEGIN CERTIFICATE-"))
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			left--
		}
	}
	return left == 0
}

// readPEM returns a file's text, and the first block of the kind that it must have.
func readPEM(path, kind string) (text []byte, first *pem.Block, err error) {
	if strings.Contains(path, "-----BEGIN") { // the message must not repeat it
		return nil, nil, fmt.Errorf("a %s was given in place of the name of its file", strings.ToLower(kind))
	}
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		text, err = io.ReadAll(io.LimitReader(file, maxPEM))
	}
	if err != nil {
		return nil, nil, fmt.Errorf("read the %s: %w", strings.ToLower(kind), err)
	}
	text = bytes.ReplaceAll(text, []byte("\ufeff"), nil) // files that were joined may have several
	instead := ""
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if strings.HasSuffix(block.Type, kind) {
			return text, block, nil
		}
		instead = fmt.Sprintf(", but a %q", block.Type)
	}
	return nil, nil, fmt.Errorf("%s holds no %s in PEM form%s", path, strings.ToLower(kind), instead)
}
