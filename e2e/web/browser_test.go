package web_test

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

// browser is one tab of a headless Chromium. Anything that a page writes to the console fails the test.
type browser struct {
	*rig.Rig
	tab context.Context
	// failuresExpected excuses the console's line for each request that fails.
	failuresExpected bool
}

func newBrowser(r *rig.Rig) *browser {
	r.T.Helper()
	// Chromium keeps a socket in TMPDIR, whose path must be short.
	profile, err := os.MkdirTemp("", "tab")
	testenv.Check(r.T, err)
	started, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program(r, "chromium")), chromedp.DisableGPU, chromedp.UserDataDir(profile), chromedp.StartTimeout(r.Timeout),
		chromedp.NoInheritEnv, chromedp.Env("HOME="+r.Home, "PATH="+r.Env["PATH"], "TMPDIR="+profile, "TZ=UTC"))...)
	tab, closeTab := chromedp.NewContext(started)
	b, console := &browser{Rig: r, tab: tab}, chromedp.Console(tab)
	var (
		listening sync.WaitGroup
		written   []chromedp.ConsoleMessage
	)
	listening.Go(func() {
		for message, err := range console {
			if err == nil && message.Type != chromedp.ConsoleDebug {
				written = append(written, message)
			}
		}
	})
	r.T.Cleanup(func() {
		closeTab()
		stop()
		listening.Wait()
		_ = os.RemoveAll(profile)
		for _, message := range written {
			if message.Source != "network" || !b.failuresExpected {
				r.T.Error("in the console:", message, message.URL)
			}
		}
	})
	b.desktop("light")
	return b
}

func run[T any](b *browser, action chromedp.Action[T]) T {
	b.T.Helper()
	ctx, cancel := context.WithTimeout(b.tab, b.Timeout)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	testenv.Check(b.T, err)
	return result
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.T.Helper()
	run(b, chromedp.Steps(steps...))
}

func (b *browser) eval(expression string) any {
	b.T.Helper()
	return run(b, chromedp.Evaluate[any]("("+expression+") ?? false"))
}

// until waits for a JavaScript condition. Unlike [chromedp.Poll] it outlasts a change of page, and needs no eval, which the pages forbid.
func (b *browser) until(condition string) {
	b.T.Helper()
	ctx, cancel := context.WithTimeout(b.tab, time.Minute)
	defer cancel()
	for tick := time.Tick(50 * time.Millisecond); ctx.Err() == nil; <-tick {
		if holds, _ := chromedp.Run(ctx, chromedp.Evaluate[bool]("Boolean("+condition+")")); holds {
			return
		}
	}
	b.T.Fatalf("never true: %s\n%s", condition, b.eval("document.body.innerText"))
}

func shows(text string) string { return fmt.Sprintf("document.body.innerText.includes(%q)", text) }

func (b *browser) see(text string) {
	b.T.Helper()
	b.until(shows(text))
}

// open loads a page, and waits for text on it.
func (b *browser) open(url, text string) {
	b.T.Helper()
	b.do(chromedp.Navigate(url))
	b.see(text)
}

func (b *browser) press(keys string) {
	b.T.Helper()
	b.do(chromedp.KeyEvent(keys))
}

func (b *browser) click(selector string) {
	b.T.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b *browser) desktop(scheme string) { b.do(chromedp.EmulateViewport(1180, 800), prefer(scheme)) }

func (b *browser) tablet(scheme string) { b.do(chromedp.EmulateViewport(800, 800), prefer(scheme)) }

func (b *browser) phone(scheme string) {
	b.do(chromedp.EmulateViewport(360, 740, chromedp.EmulateTouch), prefer(scheme))
}

func prefer(scheme string) chromedp.Action[chromedp.Void] {
	return chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		})
		return err
	})
}
