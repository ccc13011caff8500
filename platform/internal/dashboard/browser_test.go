package dashboard_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	cdplog "github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/tsdlplatform/tsdl-platform/internal/harness/platformtest"
)

var screenshots = flag.String("screenshots", "", "save screenshots in this `folder`")

var stopBrowser = func() {}

func TestMain(m *testing.M) {
	code := m.Run()
	stopBrowser()
	os.Exit(code)
}

// browser starts the one Chromium that the tests share.
var browser = sync.OnceValues(func() (ctx context.Context, err error) {
	ctx, stopBrowser, err = platformtest.StartBrowser()
	return ctx, err
})

func needBrowser(t *testing.T) {
	t.Helper()
	if _, err := exec.LookPath("chromium"); err != nil {
		if os.Getenv("CI") == "true" {
			t.Fatal(err)
		}
		t.Skip("chromium is not on the PATH")
	}
}

// runModel runs a model's text as m.xml, and returns its dashboard's link once the model is deployed.
func runModel(t *testing.T, shell *platformtest.Shell, text string, flags ...string) (*platformtest.Process, string) {
	t.Helper()
	needBrowser(t)
	shell.Write("m.xml", text)
	run := shell.Start(append([]string{"run", "m.xml"}, flags...)...)
	shell.AwaitStatus("the model", func(s platformtest.Status) bool { return len(s.Models) > 0 })
	return run, strings.TrimSpace(shell.OK("dashboard").Stdout)
}

// A page is a tab with the dashboard in it.
type page struct {
	t   *testing.T
	ctx context.Context

	mu       sync.Mutex
	hosts    []string
	faults   []string
	requests []string
}

// openDashboard opens a link in a new tab. The test fails if the page logs an error, breaks its
// Content-Security-Policy or asks another host for anything.
func openDashboard(t *testing.T, link string, first ...chromedp.Action[chromedp.Void]) *page {
	t.Helper()
	needBrowser(t)
	parent, err := browser()
	if err != nil {
		t.Fatal(err)
	}
	address, err := url.Parse(link)
	if err != nil {
		t.Fatal(err)
	}
	p := &page{t: t, hosts: []string{address.Host}}
	ctx, cancel := chromedp.NewContext(parent, chromedp.WithNewWindow(true), chromedp.WithListener(p.observe))
	p.ctx = ctx
	t.Cleanup(func() {
		cancel()
		p.mu.Lock()
		defer p.mu.Unlock()
		for _, fault := range p.faults {
			t.Errorf("in the page: %s", fault)
		}
	})
	if err := chromedp.Do(ctx); err != nil { // the tab lives as long as the context of its first use
		t.Fatal(err)
	}
	p.do(first...)
	p.do(chromedp.EmulateViewport(1440, 860), chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
		return err
	}), chromedp.Navigate(link))
	return p
}

func (p *page) observe(event any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		text, _ := json.Marshal(e.ExceptionDetails)
		p.faults = append(p.faults, string(text))
	case *runtime.EventConsoleAPICalled:
		if e.Type == "error" {
			text, _ := json.Marshal(e.Args)
			p.faults = append(p.faults, string(text))
		}
	case *cdplog.EventEntryAdded:
		// Chromium also logs the API's refusals, and the requests to a node that is gone. The page handles both.
		handled := e.Entry.Source == "network" && (strings.Contains(e.Entry.URL, "/v1/") || strings.Contains(e.Entry.Text, "net::ERR_"))
		if e.Entry.Level == "error" && !handled {
			p.faults = append(p.faults, e.Entry.Text+" "+e.Entry.URL)
		}
	case *network.EventRequestWillBeSent:
		p.requests = append(p.requests, e.Request.URL)
		if to, err := url.Parse(e.Request.URL); err != nil || to.Host != "" && !slices.Contains(p.hosts, to.Host) {
			p.faults = append(p.faults, "a request for "+e.Request.URL)
		}
	}
}

// requested returns the addresses that the page has asked for so far.
func (p *page) requested() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

func (p *page) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, platformtest.Patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		p.t.Fatal(err)
	}
}

// eval returns the value of a JavaScript expression.
func eval[T any](p *page, expression string) T {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, platformtest.Patience)
	defer cancel()
	value, err := chromedp.Run(ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	if err != nil {
		p.t.Fatalf("%s: %v", expression, err)
	}
	return value
}

// await waits until a JavaScript expression is truthy.
func (p *page) await(expression string) {
	p.t.Helper()
	for deadline := time.Now().Add(platformtest.Patience); !eval[bool](p, "Boolean("+expression+")"); time.Sleep(25 * time.Millisecond) {
		p.mu.Lock()
		faulty := len(p.faults) > 0
		p.mu.Unlock()
		if faulty || time.Now().After(deadline) {
			p.screenshot(p.t.Name() + "-failed")
			p.t.Fatalf("waited in vain for %s; the page says:\n%.2000s", expression, eval[string](p, "document.body.innerText"))
		}
	}
}

// awaitText waits until one of the elements that match a selector contains the text.
func (p *page) awaitText(selector, text string) {
	p.t.Helper()
	p.await(fmt.Sprintf("[...document.querySelectorAll(%q)].some(e => e.textContent.includes(%q))", selector, text))
}

// click waits for an element, and clicks its middle with the mouse.
func (p *page) click(selector string) {
	p.t.Helper()
	p.await(fmt.Sprintf("document.querySelector(%q)?.checkVisibility()", selector))
	at := eval[[2]float64](p, fmt.Sprintf(`(e => {
		e.scrollIntoViewIfNeeded();
		const box = e.getBoundingClientRect();
		return [box.x + box.width / 2, box.y + box.height / 2];
	})(document.querySelector(%q))`, selector))
	p.do(chromedp.MouseClickXY(at[0], at[1]))
}

// press types keys into whatever has the focus.
func (p *page) press(keys string) {
	p.t.Helper()
	p.do(chromedp.KeyEvent(keys))
}

// fill types over a field's text.
func (p *page) fill(selector, keys string) {
	p.t.Helper()
	p.click(selector)
	eval[bool](p, "document.activeElement.select(), true")
	p.press(keys)
}

// screenshot saves the page as NAME-light.png and NAME-dark.png, if -screenshots names a folder.
func (p *page) screenshot(name string) {
	p.t.Helper()
	if *screenshots == "" {
		return
	}
	for _, theme := range []string{"dark", "light"} {
		eval[string](p, fmt.Sprintf("document.documentElement.dataset.theme = %q", theme))
		picture, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
		if err == nil {
			err = os.WriteFile(filepath.Join(*screenshots, name+"-"+theme+".png"), picture, 0o600)
		}
		if err != nil {
			p.t.Fatal(err)
		}
	}
}
