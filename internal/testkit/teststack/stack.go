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
	"github.com/ibscope/ibscope/sink/store"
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

// JoinFolder returns a Pipeline on a data folder's own database and topic, and makes the folder if need be.
// Its stack runs at least until leave is called.
func JoinFolder(tb testing.TB, dir string) (p *Pipeline, leave func()) {
	tb.Helper()
	stack, err := embedded.Join(tb.Context(), embedded.Options{Dir: dir, Create: true, Engine: engineSource()})
	require.NoError(tb, err)
	p = &Pipeline{TB: tb, KafkaSettings: stack.Kafka, ClickHouseSettings: stack.ClickHouse}
	p.Kafka, err = stack.Kafka.Open()
	require.NoError(tb, err)
	p.Store, err = store.Open(stack.ClickHouse)
	require.NoError(tb, err)
	return p, sync.OnceFunc(func() {
		p.Kafka.Close()
		require.NoError(tb, errors.Join(p.Store.Close(), stack.Close()))
	})
}

var joinStack = sync.OnceValue(func() (err error) {
	sharedStack, err = embedded.Join(context.Background(), embedded.Options{Dir: filepath.Join(scratch, "data"), Create: true, Engine: engineSource()})
	return err
})
