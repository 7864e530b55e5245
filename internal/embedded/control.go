package embedded

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// The stack's process answers commands over HTTP, on loopback.
const storageRoute, backupRoute = "/storage", "/backup"

// ErrOlderStack means that the running servers cannot do what was asked.
var ErrOlderStack = errors.New(`an older ibscope started the folder's servers; stop every command that uses them, "jobs watch" too, and start them again`)

func (k *keeper) handler(password string) http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("GET "+storageRoute, func(w http.ResponseWriter, r *http.Request) {
		_ = json.NewEncoder(w).Encode(k.storage(r.Context())) // It fails only if the command has gone.
	})
	routes.HandleFunc("GET "+backupRoute, k.serveBackup)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, given, _ := r.BasicAuth(); subtle.ConstantTimeCompare([]byte(given), []byte(password)) != 1 {
			http.Error(w, "wrong password", http.StatusUnauthorized)
			return
		}
		routes.ServeHTTP(w, r)
	})
}

// ask returns the body of the stack's answer, for the caller to close.
func (s *Stack) ask(ctx context.Context, route string) (io.ReadCloser, error) {
	if s.endpoints.Control == "" {
		return nil, ErrOlderStack
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+s.endpoints.Control+route, nil)
	if err != nil {
		return nil, err
	}
	request.SetBasicAuth(commandUser, s.endpoints.Password)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, fmt.Errorf("asking the embedded stack: %w", err)
	}
	if response.StatusCode != http.StatusOK {
		reason, err := io.ReadAll(response.Body)
		return nil, errors.Join(errors.New(strings.TrimSpace(string(reason))), err, response.Body.Close())
	}
	return response.Body, nil
}

// Storage has the stack check that it could store a row now, whether or not any is coming.
func (s *Stack) Storage(ctx context.Context) (storage Storage, err error) {
	body, err := s.ask(ctx, storageRoute)
	if err != nil {
		return storage, err
	}
	defer body.Close()
	err = json.NewDecoder(body).Decode(&storage)
	return storage, err
}
