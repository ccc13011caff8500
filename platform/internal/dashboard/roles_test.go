package dashboard_test

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/security"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tsdlplatform/tsdl-platform/internal/harness"
	"github.com/tsdlplatform/tsdl-platform/internal/harness/platformtest"
)

// certificateFlags has a node serve HTTPS, even on loopback.
func certificateFlags(t *testing.T, shell *platformtest.Shell) []string {
	server := httptest.NewTLSServer(nil)
	server.Close()
	own := server.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(own.PrivateKey)
	harness.Must(t, err)
	shell.Write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: own.Certificate[0]})))
	shell.Write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	return []string{"--tls-cert", "cert.pem", "--tls-key", "key.pem"}
}

func TestRolesOverHTTPS(t *testing.T) {
	t.Parallel()
	needBrowser(t)
	shell := platformtest.New(t)
	client := shell.StartNode("a", append(certificateFlags(t, shell), "--bootstrap")...).Client
	shell.Write("m.xml", plantModel)
	client.OK("apply", "m.xml")
	shell.Write("m.xml", strings.Replace(plantModel, "2.5", "2.6", 1))
	client.OK("apply", "m.xml")
	address, _, _ := strings.Cut(client.OK("dashboard").Stdout, "#")
	if !strings.HasPrefix(address, "https://") {
		t.Fatalf("the dashboard is at %s", address)
	}
	p := openDashboard(t, address, chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error { // as a user accepts it
		_, err := chromedp.Call(ctx, security.SetIgnoreCertificateErrors, security.SetIgnoreCertificateErrorsParams{Ignore: true})
		return err
	}))

	for rank, role := range []string{"view", "operate", "engineer"} {
		token := strings.TrimSpace(client.OK("token", "create", role+"-desk", "--role", role, "--model", "m").Stdout)
		p.awaitFocus("#token")
		p.do(chromedp.Func(insertText(token)))
		p.press(kb.Enter)
		p.awaitText(".top .user", role+"-desk"+role)
		offers := func(selector string, leastRank int) {
			t.Helper()
			if got := eval[bool](p, fmt.Sprintf("Boolean(document.querySelector(%q)?.checkVisibility())", selector)); got != (rank >= leastRank) {
				t.Errorf("the role %s is offered %s: %v", role, selector, got)
			}
		}
		p.click(`nav a[href^="#/operate"]`)
		p.awaitText(`[data-signal="limit.value"]`, "3 m")
		offers(`[data-signal="limit.value"] input`, 1)
		offers(`[aria-label="Press reset"]`, 1)
		offers(`nav a[href^="#/edit"]`, 2)
		p.click(`nav a[href^="#/revisions"]`)
		p.click(`[data-revision="1"]`)
		offers(".rollback", 2)
		p.click(`nav a[href^="#/model"]`)
		p.click(boxOf("limit"))
		p.awaitText("#agent-state", "running")
		offers("#agent-hold", 2)
		if role != "engineer" {
			p.click(".log-out")
		}
	}

	// An engineer of one model can check and try it. A token that is revoked leads back to the login.
	p.click(`nav a[href^="#/edit"]`)
	p.replace("2.6", "2.7")
	p.click(`.modes [data-mode="try"]`)
	p.click(".add-signal")
	p.choose("east.level")
	p.awaitText(".try-result .legend-entry", "2.7")
	client.OK("token", "revoke", "engineer-desk")
	p.awaitText("#token-error", "revoked")
	p.awaitFocus("#token")
	p.press(strings.TrimSpace(client.OK("token").Stdout) + kb.Enter)
	p.awaitText(".top .user", "keyadmin")
	p.awaitText(".changes", "2.6 → 2.7")
}

func TestALostNodeLinksToTheOthers(t *testing.T) {
	t.Parallel()
	needBrowser(t)
	shell := platformtest.New(t)
	a := shell.StartNode("a", "--bootstrap")
	b := shell.StartNode("b", "--join", a.Bind)
	a.Client.AwaitNodes(2, 1)
	other, _, _ := strings.Cut(a.Client.OK("dashboard").Stdout, "/#")
	p := openDashboard(t, strings.TrimSpace(b.Client.OK("dashboard").Stdout))
	p.click(`nav a[href^="#/events"]`)
	p.await(`sessionStorage.getItem('tsdl.others')?.includes('http')`)
	b.Kill()
	p.awaitElement(`.others a[href="` + other + `/#/events"]`)
	p.screenshot("others")

	p.mu.Lock()
	p.hosts = append(p.hosts, strings.TrimPrefix(other, "http://"))
	p.mu.Unlock()
	p.click(".others a")
	p.await(`location.href === '` + other + `/#/events' && document.querySelector('[data-event]')`)
}
