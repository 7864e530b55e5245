// Package teststack gives tests the real servers, and the real program as a process.
package teststack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/embedded"
	"github.com/ibscope/ibscope/internal/embedded/engine"
)

// What one package's tests share. Main sets it up and takes it down.
var (
	scratch     string
	sharedStack *embedded.Stack
)

// Main is the TestMain of every package that uses this one.
func Main(m *testing.M) {
	embedded.RunIfChild()
	runIfBroker()
	var err error
	if scratch, err = os.MkdirTemp("", "ibscope-test"); err != nil {
		panic(err)
	}
	status := m.Run()
	if sharedStack != nil {
		err = sharedStack.Close()
	}
	if err := errors.Join(err, os.RemoveAll(scratch)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}

func engineSource() engine.Source {
	return engine.Source{Path: os.Getenv("IBSCOPE_ENGINE"), Progress: os.Stderr}
}

// EngineProgram finds or fetches the ClickHouse engine.
func EngineProgram(tb testing.TB) string {
	tb.Helper()
	program, err := engineSource().Find(tb.Context())
	require.NoError(tb, err)
	return program
}

var joinStack = sync.OnceValue(func() (err error) {
	sharedStack, err = embedded.Join(context.Background(), embedded.Options{Dir: filepath.Join(scratch, "data"), Create: true, Engine: engineSource()})
	return err
})
