package engine

import (
	"bytes"
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"text/template"
	"time"

	"github.com/creack/pty"

	"github.com/ibscope/ibscope/internal/base/timing"
)

//go:embed config.xml users.xml
var configFiles embed.FS

const stopTimeout = 20 * time.Second

// User is a ClickHouse user. With no grants it may do everything.
type User struct {
	Name, Password string
	Grants         []string
	// ReadOnly gives it the limits that suit Grafana.
	ReadOnly bool
}

// Config says how to run an engine.
type Config struct {
	// Program is what Source.Find returned.
	Program string
	// Opened, if set, is that file. It is for a user who may read it but not reach it by its path. It needs Linux.
	Opened *os.File
	// Dir holds the engine's data and its configuration.
	Dir string
	// Port is for the native protocol, on loopback.
	Port  int
	Users []User
	// Server is further XML for the server's configuration.
	Server string
	// Log takes what the engine prints.
	Log io.Writer
	// Inherit are files that the engine keeps open for as long as it lives, such as a lock.
	Inherit []*os.File
}

// Process is a running engine.
type Process struct {
	Address string
	Port    int
	PID     int
	// Exited is closed when the engine has gone, for whatever reason.
	Exited   <-chan struct{}
	process  *os.Process
	lifeline io.Closer
}

// Start returns once the engine accepts connections. The engine ends when this process does.
func Start(ctx context.Context, config Config) (*Process, error) {
	if err := config.writeFiles(); err != nil {
		return nil, err
	}
	command, err := config.command()
	if err != nil {
		return nil, err
	}
	lifeline, prompt, err := pty.Open()
	if err != nil {
		return nil, fmt.Errorf("opening a terminal for the ClickHouse engine: %w", err)
	}
	command.Stdin = prompt
	if err := errors.Join(command.Start(), prompt.Close()); err != nil {
		return nil, errors.Join(fmt.Errorf("starting the ClickHouse engine: %w", err), lifeline.Close())
	}
	exited := make(chan struct{})
	go func() {
		if err := command.Wait(); err != nil {
			_, _ = fmt.Fprintln(config.Log, "the ClickHouse engine ended:", err)
		}
		_ = lifeline.Close()
		close(exited)
	}()
	p := &Process{
		Address: net.JoinHostPort("127.0.0.1", strconv.Itoa(config.Port)), Port: config.Port, PID: command.Process.Pid,
		Exited: exited, process: command.Process, lifeline: lifeline,
	}
	for timing.Sleep(ctx, 20*time.Millisecond) {
		select {
		case <-exited:
			return nil, errors.New("the ClickHouse engine stopped while starting")
		default:
		}
		if conn, err := new(net.Dialer).DialContext(ctx, "tcp", p.Address); err == nil {
			return p, conn.Close()
		}
	}
	p.Kill()
	return nil, ctx.Err()
}

// command leaves the engine waiting at its prompt, on a terminal where nothing is ever typed. It
// serves until that terminal closes, which happens however this process dies. A pipe would not do:
// without a terminal, the engine aborts on a client's wrong password or reset connection.
func (c Config) command() (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	program, environment, files := c.Program, os.Environ(), c.Inherit
	if c.Opened != nil {
		const firstInherited = 3
		self, program, files = "/proc/self/exe", fmt.Sprint("/proc/self/fd/", firstInherited+len(files)), append(slices.Clip(files), c.Opened)
	}
	if isLibrary(c.Program) {
		program, environment = self, append(environment, libraryVariable+"="+program)
	}
	command := exec.Command(program, "local", //nolint:noctx // It must outlive the context that starts it.
		"--config-file=config.xml", "--path=data", "--listen_host=127.0.0.1", "--tcp_port="+strconv.Itoa(c.Port),
		"--http_port=0", // Any free port, and only once it is asked for with SYSTEM START LISTEN HTTP.
		"--interactive", "--disable_suggestion", "--history_file=history", "--query=SYSTEM START LISTEN TCP")
	command.Dir, command.Env, command.ExtraFiles = c.Dir, environment, files
	command.SysProcAttr = wakesWithoutParent()
	command.Stderr = c.Log
	return command, nil
}

func (c Config) writeFiles() error {
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return err
	}
	hash := func(password string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(password))) }
	templates, err := template.New("").Funcs(template.FuncMap{"sha256": hash}).ParseFS(configFiles, "*.xml")
	if err != nil {
		return err
	}
	for _, name := range []string{"config.xml", "users.xml"} {
		var text bytes.Buffer
		if err := templates.ExecuteTemplate(&text, name, c); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(c.Dir, name), text.Bytes(), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// Stop lets the engine shut down, and kills it if that takes too long.
func (p *Process) Stop() {
	_ = p.lifeline.Close()
	select {
	case <-p.Exited:
	case <-time.After(stopTimeout):
		p.Kill()
	}
}

// Kill ends the engine at once.
func (p *Process) Kill() {
	_ = p.process.Kill() // It fails only if the engine has gone already.
	<-p.Exited
}

// FreePort returns a TCP port on loopback that was free a moment ago.
func FreePort(ctx context.Context) (int, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}
