package embedded

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/ibscope/ibscope/internal/base/filelock"
	"github.com/ibscope/ibscope/internal/embedded/engine"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

// hostVariable tells a child process to be the stack.
const hostVariable = "IBSCOPE_INTERNAL_STACK"

const setUpTimeout = 5 * time.Minute

// RunIfChild turns a process that Join started into the stack or its engine, and then exits.
// In any other process it returns at once.
func RunIfChild() {
	isChild, err := engine.RunIfChild()
	if !isChild && os.Getenv(hostVariable) != "" {
		isChild, err = true, host(folder(os.Args[2]), os.Args[3])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	if isChild {
		os.Exit(0)
	}
}

// keptUntilExit holds locks that must outlast everything else in the process.
var keptUntilExit []*os.File

// host runs both servers until no command uses them.
func host(f folder, program string) error {
	// A service manager signals every process at once. The commands need the servers to drain.
	signal.Ignore(syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	const firstInherited = 3
	lock := os.NewFile(firstInherited, stackLock)
	keptUntilExit = append(keptUntilExit, lock)
	id, err := f.identity()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), setUpTimeout)
	defer cancel()

	broker, err := StartBroker(f.path("kafka"), kfake.EnableSASL(), kfake.Superuser("PLAIN", user, id.Password))
	if err != nil {
		return err
	}
	defer broker.Close()
	if err := f.choosePort(ctx, &id); err != nil {
		return err
	}
	database, err := engine.Start(ctx, engine.Config{
		Program: program, Dir: f.path("clickhouse"), Port: id.Port, Log: os.Stderr, Inherit: []*os.File{lock},
		Users: []engine.User{
			{Name: user, Password: id.Password},
			{Name: reader, Password: id.ReaderPassword, ReadOnly: true, Grants: []string{"GRANT SELECT ON " + schema.DefaultDatabase + ".*"}},
		},
	})
	if err != nil {
		return err
	}
	defer database.Stop()

	ready := endpoints{Kafka: broker.ListenAddrs()[0], ClickHouse: database.Address, PID: os.Getpid(), EnginePID: database.PID}
	if err := setUp(ctx, ready, id.Password); err != nil {
		return err
	}
	if err := WriteJSON(f.path(endpointsFile), ready); err != nil {
		return err
	}
	defer os.Remove(f.path(endpointsFile))
	return awaitLastUser(f, database.Exited)
}

func (f folder) choosePort(ctx context.Context, id *identity) (err error) {
	if id.Port != 0 {
		if listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprint("127.0.0.1:", id.Port)); err == nil {
			return listener.Close()
		}
	}
	if id.Port, err = engine.FreePort(ctx); err != nil {
		return err
	}
	return WriteJSON(f.path(identityFile), id)
}

func setUp(ctx context.Context, ready endpoints, password string) error {
	kafkaSettings, clickHouseSettings := ready.settings(password)
	db, err := store.Open(clickHouseSettings)
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := db.Migrate(ctx, schema.Cluster{}, store.Retention{}); err != nil {
		return err
	}
	client, err := kafkaSettings.Open()
	if err != nil {
		return err
	}
	defer client.Close()
	_, err = client.EnsureTopic(ctx, topicSettings)
	return err
}

func awaitLastUser(f folder, engineExited <-chan struct{}) error {
	for {
		select {
		case <-engineExited:
			return errors.New("the ClickHouse engine stopped")
		case <-time.After(5 * filelock.Poll):
		}
		if unused, err := filelock.Try(f.path(usersLock), filelock.Exclusive); unused != nil || err != nil {
			keptUntilExit = append(keptUntilExit, unused)
			return err
		}
	}
}

func (e endpoints) answers(ctx context.Context) bool {
	for _, address := range []string{e.Kafka, e.ClickHouse} {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil || conn.Close() != nil {
			return false
		}
	}
	return true
}
