package alert

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	maxAttempts    = 4
	firstBackOff   = time.Second
	longestPause   = 90 * time.Second // a longer wait is left to the caller's next round
	attemptTimeout = 15 * time.Second
)

// BusyError says that the service asked for no more posts, of any alert, until Wait is over.
type BusyError struct {
	cause error
	Wait  time.Duration
}

func (e *BusyError) Error() string {
	return fmt.Sprintf("%v; try again in %s", e.cause, e.Wait.Round(time.Second))
}

type pauseFunc func(context.Context, time.Duration) error

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

func post(ctx context.Context, kind, address string, body []byte, pause pauseFunc) error {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" {
		return fmt.Errorf("%w: url must be a whole http or https address", ErrRefused)
	}
	if kind == "discord" {
		// Otherwise Discord reports success for a message that it did not save.
		query := u.Query()
		query.Set("wait", "true")
		u.RawQuery = query.Encode()
	}
	for n := 1; ; n++ {
		wait, err := attempt(ctx, kind, u, body)
		if err == nil || errors.Is(err, ErrRefused) {
			return err
		}
		asked := wait > 0
		if !asked {
			wait = firstBackOff<<(n-1) + rand.N(firstBackOff/2)
		}
		if deadline, ok := ctx.Deadline(); ctx.Err() != nil || n == maxAttempts || wait > longestPause || ok && wait > time.Until(deadline) {
			if asked {
				return &BusyError{err, wait}
			}
			return err
		}
		if err := pause(ctx, wait); err != nil {
			return err
		}
	}
}

// attempt posts once. wait is how long the service asked us to stay away.
func attempt(ctx context.Context, kind string, u *url.URL, body []byte) (wait time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, u.String(), bytes.NewReader(body))
	if err != nil {
		return 0, withoutAddress(err, u)
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "ctxkeel")
	if kind == "discord" { // which may block a client that is not named in this form
		req.Header.Set("User-Agent", "DiscordBot (https://github.com/ctxkeel/ctxkeel, 1)")
	}
	// Following a redirect would drop the body, or hand it to someone else.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := client.Do(req)
	if err != nil {
		if ctx.Err() != nil {
			return 0, ctx.Err()
		}
		return 0, withoutAddress(err, u)
	}
	defer resp.Body.Close()
	code := resp.StatusCode
	if code/100 == 2 {
		return 0, nil
	}
	reply, _ := io.ReadAll(io.LimitReader(resp.Body, 4096)) // the status decides without it
	err = fmt.Errorf("status %d%s", code, reason(code, reply, u))
	if code == http.StatusTooManyRequests || code >= 500 {
		return retryAfter(resp.Header.Get("Retry-After"), reply), err
	}
	return 0, fmt.Errorf("%w: %w", ErrRefused, err)
}

// withoutAddress keeps only the words of err. With some services the host name
// alone is the secret.
func withoutAddress(err error, u *url.URL) error {
	if inner, ok := errors.AsType[*url.Error](err); ok {
		err = inner.Err
	}
	text := err.Error()
	for _, part := range []string{u.RequestURI(), u.Path, u.Hostname()} {
		if len(part) > 1 {
			text = strings.ReplaceAll(text, part, "…")
		}
	}
	return errors.New(text)
}

// reason gives Slack's error word or Discord's message, else the name of the
// status. Other replies are left out, since error pages repeat the address.
func reason(code int, reply []byte, u *url.URL) string {
	text := string(bytes.TrimSpace(reply))
	var discord struct{ Message string }
	if json.Unmarshal(reply, &discord) == nil {
		text = discord.Message
	}
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return r == ' ' || r == '.' })
	plain := len(words) > 0 && len(text) <= 60
	for _, word := range words {
		plain = plain && strings.Trim(word, "abcdefghijklmnopqrstuvwxyz_") == "" &&
			(word == "webhook" || len(word) < 4 || !strings.Contains(strings.ToLower(u.String()), word))
	}
	if !plain {
		text = http.StatusText(code)
	}
	return strings.TrimRight(" "+text, " ")
}

// retryAfter reads the header, in seconds or as a date, and Discord's field,
// and returns the longer wait.
func retryAfter(header string, reply []byte) time.Duration {
	var seconds float64
	if n, err := strconv.ParseFloat(header, 64); err == nil && n > 0 {
		seconds = n
	} else if at, err := http.ParseTime(header); err == nil {
		seconds = time.Until(at).Seconds()
	}
	var discord struct {
		RetryAfter float64 `json:"retry_after"`
	}
	if json.Unmarshal(reply, &discord) == nil {
		seconds = max(seconds, discord.RetryAfter)
	}
	const day = 24 * 60 * 60
	return time.Duration(min(max(seconds, 0), day) * float64(time.Second))
}
