// Package ui serves the read-only fabric map and its JSON API.
package ui

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"time"

	"go.uber.org/zap"

	"github.com/ibscope/ibscope/internal/base/snapshotcache"
	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/sink/store"
)

//go:embed static
var staticFiles embed.FS

const (
	answerTimeout = 30 * time.Second
	// concurrentAnswers keeps a crowd of browsers from taking the database from the workers.
	concurrentAnswers = 6
)

// Access says who may see the map.
type Access struct {
	// Password, if set, is asked for with any user name.
	Password string
	// BehindProxy says that something in front lets only the right people through.
	BehindProxy bool
}

func isLoopback(hostPort string) bool {
	host, _, err := net.SplitHostPort(hostPort)
	if err != nil {
		host = hostPort
	}
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

// Check says why the map may not listen on an address, or returns nil.
func (a Access) Check(address string) error {
	if a.Password == "" && !a.BehindProxy && !isLoopback(address) {
		return errors.New("off loopback, the map needs --ui-password-file, or --ui-behind-proxy if a proxy checks who may see it")
	}
	return nil
}

func (a Access) guard(next http.Handler) http.Handler {
	want := sha256.Sum256([]byte(a.Password))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self'; img-src data:; frame-ancestors 'self'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		_, password, _ := r.BasicAuth()
		switch got := sha256.Sum256([]byte(password)); {
		case a.Password != "" && subtle.ConstantTimeCompare(got[:], want[:]) != 1:
			w.Header().Set("WWW-Authenticate", `Basic realm="ibscope"`)
			http.Error(w, "Give the map's password, with any user name.", http.StatusUnauthorized)
		// Another site could point its own name at loopback, and read the map through a visitor's browser.
		case a.Check(r.Host) != nil:
			http.Error(w, "Without a password or --ui-behind-proxy, the map answers only as localhost.", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

type server struct {
	store    *store.Store
	log      *zap.Logger
	turns    chan struct{}
	drawings *snapshotcache.Cache[*drawing]
}

// NewHandler returns the map. It reaches the database only when asked something.
func NewHandler(db *store.Store, access Access, log *zap.Logger) http.Handler {
	s := &server{store: db, log: log, turns: make(chan struct{}, concurrentAnswers)}
	s.drawings = snapshotcache.New(0, s.loadDrawing)
	static, _ := fs.Sub(staticFiles, "static")
	routes := http.NewServeMux()
	routes.Handle("GET /", http.FileServerFS(static))
	routes.Handle("GET /api/fabrics", answer(s, s.fabrics))
	routes.Handle("GET /api/layout", answer(s, s.layout))
	routes.Handle("GET /api/usage", answer(s, s.usage))
	routes.Handle("GET /api/health", answer(s, s.health))
	routes.Handle("GET /api/history", answer(s, s.history))
	routes.Handle("GET /api/unwatched", answer(s, s.unwatched))
	routes.Handle("GET /api/kinds", answer(s, kinds))
	routes.Handle("GET /api/top", answer(s, s.top))
	routes.Handle("GET /api/show", answer(s, s.show))
	routes.Handle("GET /api/peers", answer(s, s.peers))
	routes.Handle("GET /api/congestion", answer(s, s.congestion))
	routes.Handle("GET /api/search", answer(s, s.search))
	routes.Handle("GET /api/links", answer(s, s.links))
	routes.Handle("GET /api/path", answer(s, s.path))
	routes.Handle("GET /api/job", answer(s, s.job))
	return access.guard(routes)
}

// mistake is an error in the question, not in the database.
type mistake struct{ error }

func answer[T any](s *server, ask func(context.Context, question) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), answerTimeout)
		defer cancel()
		var result T
		q, err := parseQuestion(r.URL.Query())
		if err == nil {
			select {
			case s.turns <- struct{}{}:
				defer func() { <-s.turns }()
				result, err = ask(ctx, q)
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Cache-Control", "no-store")
		if err == nil {
			_ = json.NewEncoder(terminal.SafeJSONWriter{Writer: w}).Encode(result) // It fails only if the browser has gone.
			return
		}
		status := http.StatusBadRequest
		if _, asked := errors.AsType[mistake](err); !asked && r.Context().Err() == nil {
			status = http.StatusServiceUnavailable
			s.log.Warn("the map cannot answer", zap.String("route", r.URL.Path), zap.Error(err))
		}
		w.WriteHeader(status)
		_ = json.NewEncoder(terminal.SafeJSONWriter{Writer: w}).Encode(map[string]string{"error": err.Error()})
	}
}
