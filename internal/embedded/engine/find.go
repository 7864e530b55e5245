// Package engine finds or fetches the ClickHouse engine, and runs it as a child process.
package engine

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Source says where to look for the engine.
type Source struct {
	// Path is a clickhouse binary, a libchdb library, or the makers' package as a .tgz file.
	// If it is empty, the engine is looked for, and fetched if need be.
	Path string
	// Progress is told of a download.
	Progress io.Writer
}

var systemLibraries = []string{"/usr/local/lib/libchdb.so", "/usr/lib/libchdb.so", "/opt/homebrew/lib/libchdb.so"}

// Find returns the absolute path of a clickhouse binary or a libchdb library.
func (s Source) Find(ctx context.Context) (string, error) {
	if s.Path != "" && !isPackage(s.Path) {
		if _, err := os.Stat(s.Path); err != nil {
			return "", fmt.Errorf("the ClickHouse engine: %w", err)
		}
		return filepath.Abs(s.Path)
	}
	cached, cacheErr := cachedLibrary()
	if cacheErr == nil && exists(cached) {
		return cached, nil
	}
	if s.Path == "" {
		if binary, err := exec.LookPath("clickhouse"); err == nil && isRecent(ctx, binary) {
			return binary, nil
		}
		for _, library := range systemLibraries {
			if exists(library) {
				return library, nil
			}
		}
	}
	if cacheErr != nil {
		return "", cacheErr
	}
	return cached, s.install(ctx, cached)
}

func cachedLibrary() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("finding a folder for the ClickHouse engine: %w; set XDG_CACHE_HOME", err)
	}
	return filepath.Join(cache, "ibscope", "chdb-"+packageVersion, "libchdb.so"), nil
}

// isRecent passes over binaries that cannot serve from "clickhouse local", such as Debian's.
func isRecent(ctx context.Context, binary string) bool {
	const oldestMajor, oldestMinor = 26, 7
	output, _ := exec.CommandContext(ctx, binary, "local", "--version").Output()
	_, version, _ := strings.Cut(string(output), "version ")
	var major, minor int
	_, err := fmt.Sscanf(version, "%d.%d", &major, &minor)
	return err == nil && (major > oldestMajor || major == oldestMajor && minor >= oldestMinor)
}

func isPackage(path string) bool {
	return strings.HasSuffix(path, ".tgz") || strings.HasSuffix(path, ".tar.gz")
}

func isLibrary(path string) bool {
	return strings.Contains(filepath.Base(path), ".so") || strings.HasSuffix(path, ".dylib")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
