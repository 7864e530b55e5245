package ui_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.uber.org/zap"

	"github.com/ibscope/ibscope/internal/ui"
)

func TestWhoMaySeeIt(t *testing.T) {
	status := func(access ui.Access, method, url, password string) int {
		request, response := httptest.NewRequestWithContext(t.Context(), method, url, nil), httptest.NewRecorder()
		request.SetBasicAuth("anyone", password)
		ui.NewHandler(nil, access, zap.NewNop()).ServeHTTP(response, request)
		return response.Code
	}
	locked := ui.Access{Password: "s3cret"}
	assert.Equal(t, http.StatusOK, status(ui.Access{}, http.MethodGet, "http://localhost:9340/", ""))
	assert.Equal(t, http.StatusForbidden, status(ui.Access{}, http.MethodGet, "http://other.example/", ""))
	assert.Equal(t, http.StatusOK, status(ui.Access{BehindProxy: true}, http.MethodGet, "http://map.example/", ""))
	assert.Equal(t, http.StatusUnauthorized, status(locked, http.MethodGet, "http://localhost/api/fabrics", "guess"))
	assert.Equal(t, http.StatusOK, status(locked, http.MethodGet, "http://map.example/", "s3cret"))
	assert.Equal(t, http.StatusMethodNotAllowed, status(locked, http.MethodPost, "http://map.example/api/usage", "s3cret"))
	assert.Equal(t, http.StatusBadRequest, status(locked, http.MethodGet, "http://map.example/api/usage?at=now()", "s3cret"))
	assert.ErrorContains(t, ui.Access{}.Check(":9340"), "--ui-password-file")
}
