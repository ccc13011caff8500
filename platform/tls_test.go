package main_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"strings"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/platform/internal/key"
)

// verifyAPI ends the test unless an ordinary client that trusts an authority accepts the API under a name.
func verifyAPI(t *testing.T, url, name string, authority []byte) {
	t.Helper()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	conn, err := tls.Dial("tcp", strings.TrimPrefix(url, "https://"), &tls.Config{RootCAs: roots, ServerName: name})
	noError(t, err)
	conn.Close()
}

func TestOthersVerifyTheAPIByWhatCAPrints(t *testing.T) {
	sh := shellWith(t, countingModel)
	_, user := serveAPI(t, sh, "--http", "0.0.0.0:0", "--tls-name", "scada.example")
	authority := sh.OK("ca").Stdout
	if asked := sh.OK("ca", "--addr", user.url).Stdout; asked != authority {
		t.Errorf("the node has the authority\n%s\nand the key\n%s", asked, authority)
	}
	for _, name := range []string{"127.0.0.1", "localhost", "scada.example"} {
		verifyAPI(t, user.url, name, []byte(authority))
	}
	wantMatch(t, sh.Expect(2, "run", "m.xml", "--tls-name", "plant:7501").Stderr, "no scheme or port")
}

func TestACertificateOfTheUsersServesOnLoopbackToo(t *testing.T) {
	sh, company := shellWith(t, countingModel), key.New()
	issued, err := company.APICertificate([]string{"scada.example"}, nil)
	noError(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(issued.PrivateKey)
	noError(t, err)
	sh.Write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issued.Leaf.Raw})))
	sh.Write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
	wantMatch(t, sh.Expect(2, "run", "m.xml", "--tls-cert", "cert.pem").Stderr, "go together")
	_, user := serveAPI(t, sh, "--tls-cert", "cert.pem", "--tls-key", "key.pem") // which uses the client commands
	verifyAPI(t, user.url, "scada.example", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: company.Authority().Raw}))
}
