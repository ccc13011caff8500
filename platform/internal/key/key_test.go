package key_test

import (
	"crypto/tls"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/platform/internal/key"
)

// A key of format 1 that holds the bytes 0 to 31, and its token as Python's hmac works it out.
const (
	sample      = "tsdl-key-1:AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8"
	sampleToken = "bQbVJbD0beesW7tz_T4Dg3uGlTNdNZ5tkiI6QEpAiDc"
)

func load(t *testing.T, text string) (*key.Key, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "key")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return key.Load(path)
}

func TestFormat1KeepsItsToken(t *testing.T) {
	for _, text := range []string{sample, "\ufeff" + sample + "\r\n"} {
		if k, err := load(t, text); err != nil || k.Token() != sampleToken || k.Text() != sample+"\n" {
			t.Errorf("%q is not read as it was written: %v", text, err)
		}
	}
}

func TestWhatIsNoKeyIsRefused(t *testing.T) {
	for _, text := range []string{"", sampleToken, sample[:len(sample)-3], sample + "AAAA", strings.Replace(sample, "-1:", "-2:", 1)} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), "platform keygen") {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

func TestAKeyFileIsPrivateAndNeverReplaced(t *testing.T) {
	path, first := filepath.Join(t.TempDir(), "new", "key"), key.New()
	if err := first.Write(path); err != nil {
		t.Fatal(err)
	}
	if err := key.New().Write(path); !errors.Is(err, fs.ErrExist) {
		t.Errorf("writing again gives %v", err)
	}
	if k, err := key.Load(path); err != nil || k.Token() != first.Token() {
		t.Errorf("the first key is gone: %v", err)
	}
	if info, err := os.Stat(path); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the file is %v, %v", info, err)
	}
}

func TestCommandsThatStartTogetherGetOneKey(t *testing.T) {
	home := t.TempDir()
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "AppData"} {
		t.Setenv(name, home)
	}
	keys, errs := make([]*key.Key, 8), make([]error, 8)
	var loading sync.WaitGroup
	for i := range keys {
		loading.Go(func() { keys[i], errs[i] = key.Load("") })
	}
	loading.Wait()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
	for _, k := range keys {
		if k.Token() != keys[0].Token() {
			t.Fatal("they got different keys")
		}
	}
}

// connects reports whether both ends accept each other.
func connects(t *testing.T, client, server *tls.Config) bool {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	served := make(chan error, 1)
	go func() {
		conn, err := listener.Accept()
		if err == nil {
			defer conn.Close()
			err = tls.Server(conn, server).Handshake()
		}
		served <- err
	}()
	conn, err := tls.Dial("tcp", listener.Addr().String(), client)
	if err != nil {
		return false
	}
	defer conn.Close()
	return <-served == nil
}

func TestTLSAcceptsOnlyTheSameKeyForTheSamePurpose(t *testing.T) {
	ours, theirs := key.New(), key.New()
	trusting := theirs.ClusterTLS()
	trusting.VerifyConnection = nil
	issued, err := ours.APICertificate([]string{"localhost"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	api := &tls.Config{Certificates: []tls.Certificate{*issued}, InsecureSkipVerify: true}
	for _, c := range []struct {
		name           string
		client, server *tls.Config
		want           bool
	}{
		{"two nodes", ours.ClusterTLS(), ours.ClusterTLS(), true},
		{"a node and the API", ours.ClusterTLS(), api, false},
		{"the API and a node", api, ours.ClusterTLS(), false},
		{"a stranger and a node", trusting, ours.ClusterTLS(), false},
		{"a node and a stranger", ours.ClusterTLS(), trusting, false},
	} {
		if got := connects(t, c.client, c.server); got != c.want {
			t.Errorf("%s connect: %v", c.name, got)
		}
	}
}

func TestAKeyInPlaceOfItsFileIsNotRepeated(t *testing.T) {
	text := strings.TrimSpace(key.New().Text())
	if _, err := key.Load(text); err == nil || strings.Contains(err.Error(), text) {
		t.Errorf("got %v", err)
	}
}
