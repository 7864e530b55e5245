package embedded

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/ibscope/ibscope/internal/embedded/engine"
	"github.com/ibscope/ibscope/sink/store"
)

// startEngine runs ClickHouse on the folder's port, or on another if that is taken, and logs in to it.
//
// A port that is free now may be taken before the engine listens, above all by a copy of this folder. So
// the engine counts as started only once it accepts the password that was made for this start.
func (f folder) startEngine(ctx context.Context, config engine.Config, ready *endpoints) (*engine.Process, error) {
	id, err := f.identity()
	if err != nil {
		return nil, err
	}
	config.Port = id.Port
	if f.isCopy(id) {
		config.Port = 0 // The original keeps its port, so that its Grafana never reads the copy.
	}
	const attempts = 5
	for attempt := 1; ; attempt++ {
		if config.Port == 0 || !isFree(ctx, config.Port) {
			if config.Port, err = engine.FreePort(ctx); err != nil {
				return nil, err
			}
		}
		process, err := engine.Start(ctx, config)
		if err == nil {
			ready.ClickHouse, ready.EnginePID = process.Address, process.PID
			if err = ready.logIn(ctx); err == nil {
				return process, nil
			}
			process.Kill()
		}
		if attempt == attempts || ctx.Err() != nil || isFree(ctx, config.Port) {
			return nil, err
		}
	}
}

func (e endpoints) logIn(ctx context.Context) error {
	_, settings := e.settings("")
	settings.Database = "system" // Ours may not exist yet.
	db, err := store.Open(settings)
	if err != nil {
		return err
	}
	_, err = store.Value[uint8](ctx, db, "SELECT 1", nil)
	return errors.Join(err, db.Close())
}

func isFree(ctx context.Context, port int) bool {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprint("127.0.0.1:", port))
	return err == nil && listener.Close() == nil
}

// isCopy reports whether the folder that this one was last started as is still there, beside it.
func (f folder) isCopy(id identity) bool {
	if id.Path == "" {
		return false
	}
	here, hereErr := os.Stat(string(f))
	there, thereErr := os.Stat(id.Path)
	return hereErr == nil && thereErr == nil && !os.SameFile(here, there) && folder(id.Path).has(identityFile)
}

// remember keeps the engine's port for the next start.
func (f folder) remember(id identity, port int) error {
	if id.Port == port && id.Path == string(f) {
		return nil
	}
	id.Port, id.Path = port, string(f)
	return WriteJSON(f.path(identityFile), id)
}
