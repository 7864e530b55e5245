package teststack

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/internal/embedded/engine"
)

// ClickHouse is an engine that one test has to itself.
type ClickHouse struct {
	// Settings are for a user who may do everything.
	Settings clients.ClickHouse
	tb       testing.TB
	config   engine.Config
	process  *engine.Process
}

// StartClickHouse runs an engine with these further users and server settings.
func StartClickHouse(tb testing.TB, serverXML string, users ...engine.User) *ClickHouse {
	tb.Helper()
	admin := engine.User{Name: "admin", Password: "admin-s3cret"}
	c := &ClickHouse{tb: tb, config: engine.Config{
		Program: EngineProgram(tb), Dir: tb.TempDir(), Port: reservePort(tb), Users: append(users, admin), Server: serverXML, Log: &Output{},
	}}
	c.Start()
	tb.Cleanup(c.Kill)
	c.Settings = clients.ClickHouse{Addresses: []string{c.process.Address}, Credentials: clients.Credentials{User: admin.Name, Password: admin.Password}}
	return c
}

// Start returns once the engine serves.
func (c *ClickHouse) Start() {
	c.tb.Helper()
	process, err := engine.Start(c.tb.Context(), c.config)
	require.NoError(c.tb, err, c.config.Log)
	c.process = process
}

// AddUsers restarts the engine with a file in its users.d folder.
func (c *ClickHouse) AddUsers(xml string) {
	c.tb.Helper()
	c.Kill()
	require.NoError(c.tb, os.MkdirAll(filepath.Join(c.config.Dir, "users.d"), 0o700))
	require.NoError(c.tb, os.WriteFile(filepath.Join(c.config.Dir, "users.d", "more.xml"), []byte(xml), 0o600))
	c.Start()
}

// Reconfigure restarts the engine with other server settings.
func (c *ClickHouse) Reconfigure(serverXML string) {
	c.tb.Helper()
	c.process.Stop()
	c.config.Server = serverXML
	c.Start()
}

// Kill is kill -9.
func (c *ClickHouse) Kill() { c.process.Kill() }

// PID returns the engine's process id.
func (c *ClickHouse) PID() int { return c.process.PID }
