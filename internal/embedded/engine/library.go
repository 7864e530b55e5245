package engine

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/ebitengine/purego"
)

// libraryVariable tells a child process to be the engine in the library that it names.
const libraryVariable = "IBSCOPE_INTERNAL_LIBCHDB"

// RunIfChild turns a process that Start made into the engine, and reports whether it was one.
// A program that calls Start must call this first thing in main, and exit if it returns true.
func RunIfChild() (bool, error) {
	path := os.Getenv(libraryVariable)
	if path == "" {
		return false, nil
	}
	return true, runLibrary(path, append([]string{"clickhouse"}, os.Args[2:]...))
}

// runLibrary calls the library's clickhouse-local.
func runLibrary(path string, args []string) error {
	runtime.LockOSThread()
	// Go lets SIGPIPE on a library's thread end the process, so a client that hung up would.
	// The others are the parent's to act on.
	signal.Ignore(syscall.SIGPIPE, syscall.SIGTERM, syscall.SIGINT)
	library, err := purego.Dlopen(path, purego.RTLD_NOW)
	if err != nil {
		return fmt.Errorf("loading the ClickHouse engine: %w", err)
	}
	var (
		setSignalHandlers func(enabled int32)
		run               func(argc int32, argv **byte) uintptr
		errorOf           func(result uintptr) string
	)
	if _, err := purego.Dlsym(library, "chdb_set_signal_handlers_enabled"); err != nil {
		return fmt.Errorf("%s is no libchdb, or too old a one: %w", path, err)
	}
	purego.RegisterLibFunc(&setSignalHandlers, library, "chdb_set_signal_handlers_enabled")
	purego.RegisterLibFunc(&run, library, "chdb_query_cmdline")
	purego.RegisterLibFunc(&errorOf, library, "chdb_result_error")

	argv := make([]*byte, len(args)+1)
	for i, arg := range args {
		argv[i] = &append([]byte(arg), 0)[0]
	}
	setSignalHandlers(0) // They would replace the Go runtime's.
	result := run(int32(len(args)), &argv[0])
	runtime.KeepAlive(argv)
	if message := errorOf(result); message != "" {
		return fmt.Errorf("the ClickHouse engine: %s", message)
	}
	return nil
}
