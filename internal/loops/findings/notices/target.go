package notices

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ibscope/ibscope/internal/base/program"
)

// Config says where notices go. Its URLs are secrets: no log, error, metric or table has them.
type Config struct {
	Webhooks, Alertmanagers []string
	// Command is a program and its arguments, with blanks between them. No shell reads it.
	Command string
	// Timeout is how long a target may take over one notice.
	Timeout time.Duration
	// MapURL is the map's address as the readers of notices reach it, or empty.
	MapURL string
}

type targetKind string

const (
	webhook      targetKind = "webhook"
	alertmanager targetKind = "alertmanager"
	command      targetKind = "command"
)

// Target is one place that notices go to.
type Target struct {
	// Name is its kind and a hash of its address, such as webhook-3fa29c01.
	Name    string
	kind    targetKind
	address string
	timeout time.Duration
	mapURL  string
}

// Targets returns each target once, or says what is wrong with the settings.
func (c Config) Targets() (targets []Target, err error) {
	if c.Timeout < 100*time.Millisecond || c.Timeout > 5*time.Minute {
		return nil, errors.New("--notify-timeout must be from 100ms to 5m")
	}
	if c.MapURL != "" && (parseWebURL(c.MapURL) == nil || strings.ContainsAny(c.MapURL, "# ")) {
		return nil, fmt.Errorf("--ui-url %q: expected the map's address, such as https://ibscope.example.org/", c.MapURL)
	}
	add := func(kind targetKind, address, identity string) {
		t := Target{Name: fmt.Sprintf("%s-%.8s", kind, IDOf(identity)), kind: kind, address: address, timeout: c.Timeout, mapURL: c.MapURL}
		if !slices.ContainsFunc(targets, func(other Target) bool { return other.Name == t.Name }) {
			targets = append(targets, t)
		}
	}
	for _, given := range []struct {
		kind targetKind
		urls []string
	}{{alertmanager, c.Alertmanagers}, {webhook, c.Webhooks}} {
		// Blanks separate URLs too, so that one environment variable can hold several.
		for i, text := range strings.Fields(strings.Join(given.urls, " ")) {
			address := parseWebURL(text)
			if address == nil {
				return nil, fmt.Errorf("--notify-%s: URL %d is not of the form http://HOST/PATH or https://HOST/PATH; it is a secret, and so is not shown", given.kind, i+1)
			}
			if given.kind == alertmanager {
				address.Path = strings.TrimSuffix(strings.TrimRight(address.Path, "/"), alertsPath) + alertsPath
			}
			// A new password leaves it the same target, and a short one cannot be guessed from the hash.
			anonymous := *address
			anonymous.User = nil
			add(given.kind, address.String(), anonymous.String())
		}
	}
	if words := strings.Fields(c.Command); len(words) > 0 {
		if _, err := exec.LookPath(words[0]); err != nil {
			return nil, fmt.Errorf("--notify-command: %w; no shell reads it, so put pipes and quotes into a script", err)
		}
		add(command, c.Command, strings.Join(words, " "))
	}
	return targets, nil
}

// parseWebURL returns nil for anything but an http or https URL with a host.
func parseWebURL(text string) *url.URL {
	address, err := url.Parse(text)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil
	}
	return address
}

// HoldsAlerts reports an Alertmanager, which keeps what is open, where other targets only pass messages on.
func (t Target) HoldsAlerts() bool { return t.kind == alertmanager }

// Send delivers one notice. An Alertmanager gets it as an alert that soon ends by itself.
func (t Target) Send(ctx context.Context, n Notice) error {
	n = n.finished(t.mapURL)
	switch t.kind {
	case alertmanager:
		return post(ctx, t, []alert{alertFor(n, time.Now().Add(briefAlert))})
	case command:
		return t.run(ctx, n)
	default:
		return post(ctx, t, n)
	}
}

// A redirect would turn the POST into a GET, whose success would say nothing of the notice.
var webClient = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

func post[Body Notice | []alert](ctx context.Context, t Target, body Body) error {
	ctx, cancel := context.WithTimeout(ctx, t.timeout)
	defer cancel()
	content, err := json.Marshal(body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.address, bytes.NewReader(content))
	if err != nil {
		return withoutURL(err)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := webClient.Do(request)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("no answer within %s", t.timeout)
	}
	if err != nil {
		return withoutURL(err)
	}
	defer response.Body.Close()
	// The answer's own words are left out, since servers often repeat the path.
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return nil
}

func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}

var secretVariable = regexp.MustCompile(`^IBSCOPE_(NOTIFY_.*|.*_PASSWORD|M_KEY|UFM)$`)

func (t Target) run(ctx context.Context, n Notice) error {
	content, err := json.Marshal(n)
	if err != nil {
		return err
	}
	p := program.Program{Line: t.address, Timeout: t.timeout, Input: string(content) + "\n"}
	// The command has no use for the other targets' URLs, or for our passwords and keys.
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if secretVariable.MatchString(name) {
			p.Env = append(p.Env, name+"=")
		}
	}
	return program.Feed(ctx, p)
}
