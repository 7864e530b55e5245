package embedded

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/ibscope/ibscope/internal/base/filelock"
	"github.com/ibscope/ibscope/internal/base/service"
	"github.com/ibscope/ibscope/internal/embedded/engine"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

// hostVariable tells a child process to be the stack. With the value forOwner, root has started
// it as the folder's owner, and has passed it the engine's file, which the owner may have no path to.
const hostVariable, forOwner = "IBSCOPE_INTERNAL_STACK", "owner"

// The files that the stack's process inherits.
const (
	inheritedLock = 3 + iota
	inheritedEngine
)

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
	lock := os.NewFile(inheritedLock, stackLock)
	keptUntilExit = append(keptUntilExit, lock)
	config := engine.Config{Program: program, Dir: f.path(clickHouseDir), Log: os.Stderr, Inherit: []*os.File{lock}}
	if os.Getenv(hostVariable) == forOwner {
		config.Opened = os.NewFile(inheritedEngine, program)
		if _, err := os.Stat(f.path(identityFile)); err != nil {
			return fmt.Errorf(`the servers run as the folder's owner, who cannot reach it (%w); move it, or take it over with "chown -R root %s"`, err, f)
		}
	}
	if err := f.checkAccess(true); err != nil {
		return err
	}
	return f.explain(f.runServers(config))
}

func (f folder) runServers(config engine.Config) error {
	id, err := f.identity()
	if err != nil {
		return err
	}
	// A backup that was under way when the stack died has left its snapshot.
	if err := os.RemoveAll(f.path(snapshotDir)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), setUpTimeout)
	defer cancel()

	ready := endpoints{PID: os.Getpid(), Password: rand.Text(), Folder: f.inode()}
	config.Users = []engine.User{
		{Name: user, Password: id.Password},
		{Name: commandUser, Password: ready.Password},
		{Name: reader, Password: id.ReaderPassword, ReadOnly: true, Grants: []string{"GRANT SELECT ON " + schema.DefaultDatabase + ".*"}},
	}
	database, err := f.startEngine(ctx, config, &ready)
	if err != nil {
		return err
	}
	defer database.Stop()
	_, clickHouse := ready.settings(id.Password)
	db, err := store.Open(clickHouse)
	if err != nil {
		return err
	}
	defer db.Close()

	// The log shrinks before anything more is written, since that may be what frees a full disk.
	log := f.brokerLog(db)
	if err := f.shrinkLog(ctx, log); err != nil {
		fmt.Fprintln(os.Stderr, "shrinking the broker's log:", err)
	}
	// The replays' folder is made here, so that it is the owner's.
	if err := errors.Join(f.remember(id, database.Port), os.MkdirAll(f.path(replaysDir), 0o700)); err != nil {
		return err
	}
	if _, err := db.Migrate(ctx, schema.Cluster{}, store.Retention{}); err != nil {
		return err
	}
	broker, err := StartBroker(f.path(kafkaDir), kfake.EnableSASL(), kfake.Superuser("PLAIN", user, id.Password))
	if err != nil {
		return err
	}
	defer broker.Close()
	debug.FreeOSMemory() // The broker has read its whole log.
	ready.Kafka = broker.ListenAddrs()[0]
	kafka, _ := ready.settings(id.Password)
	if err := setUpTopic(ctx, kafka); err != nil {
		return err
	}
	return (&keeper{folder: f, broker: broker, engine: database, store: db, trimmer: log.Trimmer(broker)}).serve(ctx, ready)
}

// serve tells the commands where the servers are, and returns when the last has gone.
func (k *keeper) serve(setUp context.Context, ready endpoints) error {
	k.round(setUp)
	control, err := service.Listen(setUp, "127.0.0.1:0", k.handler(ready.Password))
	if err != nil {
		return err
	}
	ready.Control = control.Address()
	if err := WriteJSON(k.folder.path(endpointsFile), ready); err != nil {
		return err
	}
	defer os.Remove(k.folder.path(endpointsFile))
	// A backup whose command was killed still has to wake the engine, and to delete its snapshot.
	defer k.backingUp.Lock()
	return service.Stages{control.Run, k.run, k.awaitLastUser}.Run(context.Background())
}

func (k *keeper) awaitLastUser(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-k.engine.Exited:
			return errors.New("the ClickHouse engine stopped")
		case <-time.After(5 * filelock.Poll):
		}
		if unused, err := filelock.Try(k.folder.path(usersLock), filelock.Exclusive); unused != nil || err != nil {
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
