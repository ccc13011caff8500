package apitls

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tsdlplatform/tsdl-platform/platform/internal/key"
)

var quiet = slog.New(slog.DiscardHandler)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// texts returns a certificate for a name and its private key, as PEM.
func texts(k *key.Key, name string) (cert, private string) {
	c := must(k.APICertificate([]string{name}, nil))
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Leaf.Raw})),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(c.PrivateKey))}))
}

func poolOf(k *key.Key) *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(k.Authority())
	return pool
}

// handshake returns the client's verdict.
func handshake(client, server *tls.Config) error {
	listener := must(tls.Listen("tcp", "127.0.0.1:0", server))
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_ = conn.(*tls.Conn).Handshake()
			conn.Close()
		}
	}()
	conn, err := tls.Dial("tcp", listener.Addr().String(), client)
	if err == nil {
		conn.Close()
	}
	return err
}

// Users have stored both, so they must be the same in every release.
func TestTheAuthorityAndThePublicKeyNeverChange(t *testing.T) {
	k := must(key.Load(write(t, filepath.Join(t.TempDir(), "key"), "tsdl-key-1:"+strings.Repeat("A", 43))))
	got := fmt.Sprintf("%x %s", sha256.Sum256(k.Authority().Raw), key.PinOf(must(k.APICertificate(nil, nil)).Leaf))
	if want := "bfcc34c58c503bc988ac2719fdf75c1a0a7a96b782939a8a7acf36241002c87c VKHUkR3jTVuwwchT6dG-xQ"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestWhichServersAClientAccepts(t *testing.T) {
	ours, company, dir := key.New(), key.New(), t.TempDir()
	cert, private := texts(company, "scada.example")
	pair := must(LoadPair(write(t, dir+"/cert", cert), write(t, dir+"/key", private), quiet))
	derived := ServerConfig(ours, Options{Names: []string{"Plant.Example.", "192.0.2.7", "0.0.0.0", "größe"}})
	own := ServerConfig(ours, Options{Certificate: pair})
	proxy := &tls.Config{Certificates: []tls.Certificate{*pair.current()}, NextProtos: []string{"h2", "http/1.1"}}
	plain := func(k *key.Key, name string, year int) *tls.Config {
		return &tls.Config{RootCAs: poolOf(k), ServerName: name, Time: func() time.Time { return time.Date(year, 1, 1, 0, 0, 1, 0, time.UTC) }}
	}
	pin := ours.APIPin()
	for _, c := range []struct {
		name           string
		client, server *tls.Config
		refusal        string
	}{
		{"a given name", plain(ours, "plant.example", 2030), derived, ""},
		{"a given address, with no date", plain(ours, "192.0.2.7", 1970), derived, ""},
		{"loopback, a century on", plain(ours, "::1", 2130), derived, ""},
		{"another site's name", plain(ours, "bank.example", 2030), derived, "not bank.example"},
		{"another authority", plain(company, "localhost", 2030), derived, "unknown authority"},
		{"a pin, by any name", Trust{Pin: pin}.Config("alias"), derived, ""},
		{"another pin", Trust{Pin: company.APIPin()}.Config("localhost"), derived, "different key"},
		{"no pin", Trust{}.Config("localhost"), derived, "--ca-file"},
		{"the authority", Trust{Authorities: poolOf(ours)}.Config("localhost"), derived, ""},
		{"the authority, by a wrong name", Trust{Authorities: poolOf(ours)}.Config("alias"), derived, "--tls-name"},
		{"a user's certificate", plain(company, "scada.example", 2030), own, ""},
		{"a pin, beside a user's certificate", Trust{Pin: pin}.Config("localhost"), own, ""},
		{"a proxy", Trust{Pin: pin}.Config("scada.example"), proxy, "--ca-file"},
		{"a proxy and its authority", Trust{Pin: pin, Authorities: poolOf(company)}.Config("scada.example"), proxy, ""},
	} {
		if err := handshake(c.client, c.server); (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.refusal)
		}
	}
}

func TestAnAddressThatComesLaterGetsIntoTheCertificate(t *testing.T) {
	i := &issuer{key: key.New()}
	for _, address := range []string{"127.0.0.1", "192.0.2.9"} {
		if err := must(i.certificate(&net.TCPAddr{IP: net.ParseIP(address)})).Leaf.VerifyHostname(address); err != nil {
			t.Error(err)
		}
	}
}

func TestAHostIsNamedInItsDomains(t *testing.T) {
	got, _ := classify(qualified("Pump", "10.0.0.1 pump.site.example pump # old\n10.0.0.2 pump.other.example\n", "search a.example b.example.\r\nnameserver 10.0.0.3"))
	if want := []string{"pump", "pump.local", "pump.site.example", "pump.a.example", "pump.b.example"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAPairThatCannotServeIsRefusedWithTheCause(t *testing.T) {
	cert, private := texts(key.New(), "a")
	_, other := texts(key.New(), "a")
	dir := t.TempDir()
	for _, c := range []struct{ cert, key, refusal string }{
		{"\ufeff" + strings.ReplaceAll(cert, "\n", "\r\n"), "\ufeff" + private, ""},
		{private + cert, private + cert, ""},
		{private, cert, `no certificate in PEM form, but a "PRIVATE KEY"`},
		{cert, "", "no private key in PEM form"},
		{cert + cert[:200], private, "cut short"},
		{cert, other, "does not go with"},
		{cert, strings.ReplaceAll(private, "PRIVATE", "ENCRYPTED PRIVATE"), "passphrase"},
	} {
		_, err := LoadPair(write(t, dir+"/cert", c.cert), write(t, dir+"/key", c.key), quiet)
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("got %v, want %q", err, c.refusal)
		}
	}
}

func TestARenewedPairIsPickedUpOnceBothFilesMatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		cert, private := texts(key.New(), "old")
		pair := must(LoadPair(write(t, dir+"/cert", cert), write(t, dir+"/key", private), quiet))
		cert, private = texts(key.New(), "new")
		for _, step := range []struct{ file, text, want string }{{"/cert", cert, "old"}, {"/key", private, "new"}, {"/key", "", "new"}} {
			write(t, dir+step.file, step.text)
			time.Sleep(reloadInterval)
			if got := pair.current().Leaf.DNSNames[0]; got != step.want {
				t.Errorf("after a change of %s, the certificate is the %s one", step.file, got)
			}
		}
	})
}
