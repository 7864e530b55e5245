package teststack

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
)

// Webhook is a server on loopback that keeps the JSON that is posted to it.
type Webhook[Body any] struct {
	// URL has a secret in its path, as a chat tool's does.
	URL string

	mu       sync.Mutex
	received []Body
	status   func(Body) int
}

// WebhookSecret is the part of a Webhook's URL that nothing may show.
const WebhookSecret = "T0p-s3cret"

// StartWebhook returns a webhook that takes everything.
func StartWebhook[Body any](tb testing.TB) *Webhook[Body] {
	tb.Helper()
	w := &Webhook[Body]{}
	server := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		var body Body
		// A sender that is killed leaves half a request.
		if json.NewDecoder(request.Body).Decode(&body) != nil {
			response.WriteHeader(http.StatusBadRequest)
			return
		}
		assert.Equal(tb, "POST /hooks/"+WebhookSecret+" application/json", request.Method+" "+request.URL.Path+" "+request.Header.Get("Content-Type"))
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.status != nil {
			if status := w.status(body); status != http.StatusOK {
				http.Error(response, "cannot serve "+request.URL.Path, status)
				return
			}
		}
		w.received = append(w.received, body)
	}))
	tb.Cleanup(server.Close)
	w.URL = server.URL + "/hooks/" + WebhookSecret
	return w
}

// Answer has a function choose each request's status, before the sender hears of it. Only a body with 200 is kept. Nil takes everything.
func (w *Webhook[Body]) Answer(status func(Body) int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.status = status
}

// Received returns what it has taken, in order.
func (w *Webhook[Body]) Received() []Body {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.received)
}
