//go:build linux

// Package browser drives headless Chromium inside a network namespace, from which it can reach nothing else.
package browser

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	. "github.com/firesteel/firesteel/internal/testkit"
)

const stepLimit = 2 * time.Minute

// Browser is one tab. A step that fails ends the test.
type Browser struct {
	t    *testing.T
	ctx  context.Context
	site string

	mu         sync.Mutex
	complaints []string
}

// Start starts Chromium in the namespace at that path, for the pages under site.
func Start(t *testing.T, namespace, site string) *Browser {
	t.Helper()
	chromium, err := exec.LookPath("chromium")
	nsenter, err2 := exec.LookPath("nsenter")
	if err := errors.Join(err, err2); err != nil {
		Unavailable(t, err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(chromium), chromedp.DisableGPU, chromedp.ModifyCmdFunc(func(command *exec.Cmd) {
		command.Path, command.Args = nsenter, append([]string{nsenter, "--net=" + namespace}, command.Args...)
		command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	}))
	ctx, stopProcess := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stopProcess)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	b := &Browser{t: t, ctx: ctx, site: site}
	Must(t, chromedp.Do(ctx))
	messages := chromedp.Console(ctx)
	go func() {
		for message, err := range messages {
			// The status of a refusal is logged as the network's, and is no fault of the page.
			if err == nil && message.Source != "network" && message.Type != chromedp.ConsoleDebug {
				b.mu.Lock()
				b.complaints = append(b.complaints, message.Text)
				b.mu.Unlock()
			}
		}
	}()
	b.Look(Desk)
	return b
}

// Complaints is what scripts have thrown, and what the page's policy has refused.
func (b *Browser) Complaints() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Join(b.complaints, "\n")
}

func run[T any](b *Browser, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(b.ctx, stepLimit)
	defer cancel()
	return chromedp.Run(ctx, action)
}

func must[T any](b *Browser, what string, action chromedp.Action[T]) T {
	b.t.Helper()
	result, err := run(b, action)
	if err != nil {
		b.fail("%s: %v", what, err)
	}
	return result
}

func (b *Browser) fail(format string, args ...any) {
	b.t.Helper()
	text, _ := run(b, chromedp.Evaluate[string]("location.href + '\\n' + document.body.innerText"))
	b.t.Fatalf("%s\n%s\nthe page is %.3000s", fmt.Sprintf(format, args...), b.Complaints(), strings.Join(strings.Fields(text), " "))
}

// Open loads a page.
func (b *Browser) Open(path string) {
	b.t.Helper()
	must(b, "open "+path, chromedp.Navigate(b.site+path))
}

// Type presses keys, as in "text\t\r".
func (b *Browser) Type(keys string) {
	b.t.Helper()
	for _, key := range keys {
		events := kb.Encode(key)
		// As from a real keyboard, the text comes with the key's press, so that a script can take the key for itself.
		if len(events) == 3 {
			events[0].Text, events[0].UnmodifiedText = events[1].Text, events[1].UnmodifiedText
			events = slices.Delete(events, 1, 2)
		}
		for _, event := range events {
			must(b, "type", chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
				_, err := chromedp.Call(ctx, input.DispatchKeyEvent, *event)
				return err
			}))
		}
	}
}

// TabTo presses Tab until what has the focus has that text, or is labelled with it.
func (b *Browser) TabTo(name string) {
	b.t.Helper()
	for range 100 {
		if b.Type("\t"); strings.HasSuffix(b.Value("(document.activeElement.labels?.[0] ?? document.activeElement).innerText.trim()"), name) && b.Value("document.activeElement.tabIndex") == "0" {
			return
		}
	}
	b.fail("the keyboard does not reach %q", name)
}

// Press reaches a link or a button by the keyboard, and waits for the page that it leads to.
func (b *Browser) Press(name string) {
	b.t.Helper()
	b.TabTo(name)
	b.Submit("\r")
}

// Submit presses keys that lead to another page, and waits for that.
func (b *Browser) Submit(keys string) {
	b.t.Helper()
	b.Value("window.left = true")
	b.Type(keys)
	b.await("the next page", stepLimit, "!window.left && document.readyState == 'complete'")
}

// Value gives a JavaScript expression's value, as text.
func (b *Browser) Value(expression string) string {
	b.t.Helper()
	return must(b, expression, chromedp.Evaluate[string]("(async () => String("+expression+"))()", chromedp.EvalAwaitPromise))
}

func textOf(selector string) string {
	return "[...document.querySelectorAll(" + strconv.Quote(selector) + ")].map((e) => e.innerText.trim()).join('|')"
}

// Text is what the elements that match a CSS selector show, with | between.
func (b *Browser) Text(selector string) string {
	b.t.Helper()
	return b.Value(textOf(selector))
}

// WaitFor waits until Text matches a JavaScript regular expression.
func (b *Browser) WaitFor(selector, pattern string, limit time.Duration) {
	b.t.Helper()
	b.await(pattern+" in "+selector, limit, "new RegExp("+strconv.Quote(pattern)+").test("+textOf(selector)+")")
}

func (b *Browser) await(what string, limit time.Duration, condition string) {
	b.t.Helper()
	for deadline := time.Now().Add(limit); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if holds, _ := run(b, chromedp.Evaluate[bool](condition)); holds { // it fails between two pages
			return
		}
	}
	b.fail("waited in vain for %s", what)
}

// Screen is a way to look at a page.
type Screen struct {
	Name          string
	Width, Height int64
	Scheme        string
}

// The screens.
var (
	Desk      = Screen{"desk", 1280, 800, "light"}
	DarkDesk  = Screen{"dark", 1280, 800, "dark"}
	DarkPhone = Screen{"phone", 360, 740, "dark"}
)

// Look changes the screen.
func (b *Browser) Look(screen Screen) {
	b.t.Helper()
	must(b, "look", chromedp.Steps(chromedp.EmulateViewport(screen.Width, screen.Height), chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: screen.Scheme}},
		})
		return err
	})))
}

// Review holds that the page fits each screen's width. With FIRESTEEL_SCREENSHOTS, it saves pictures in that folder.
func (b *Browser) Review(name string) {
	b.t.Helper()
	for _, screen := range []Screen{DarkPhone, DarkDesk, Desk} {
		b.Look(screen)
		if b.Value("document.documentElement.scrollWidth <= innerWidth") != "true" {
			b.t.Errorf("%s is too wide for the %s", name, screen.Name)
		}
		if folder := os.Getenv("FIRESTEEL_SCREENSHOTS"); folder != "" {
			WriteFile(b.t, filepath.Join(folder, name+"-"+screen.Name+".png"), string(must(b, "screenshot", chromedp.FullScreenshot(100))))
		}
	}
}
