package engine

import (
	"archive/tar"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/git-pkgs/purl"
	"github.com/klauspost/compress/gzip"

	"github.com/ibscope/ibscope/internal/base/filelock"
	"github.com/ibscope/ibscope/internal/base/terminal"
)

// The npm package in which ClickHouse's makers ship the engine.
const (
	packagePlatform = "linux/amd64"
	packageName     = "lib-linux-x64-gnu"
	packageVersion  = "26.7.3-stable.1"
	packageSHA256   = "c0d32b129e988f2b9a9a31c9141aecf5e1e2453f9a079efc4d36ab8e3f92b2ad"
	packageBytes    = 177_817_999
	packagedLibrary = "package/libchdb.so"

	downloadTimeout = time.Hour
)

// install puts the library at path, from the user's copy of the package or from the registry.
func (s Source) install(ctx context.Context, path string) error {
	if platform := runtime.GOOS + "/" + runtime.GOARCH; platform != packagePlatform {
		return fmt.Errorf("no ClickHouse engine is pinned for %s; give a clickhouse binary or a libchdb.so with --engine", platform)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	lock, err := filelock.Await(ctx, path+".lock", filelock.Exclusive)
	if err != nil {
		return err
	}
	defer lock.Close()
	if exists(path) {
		return nil
	}

	archive := s.Path
	if archive == "" {
		archive = path + ".tgz"
		defer os.Remove(archive)
		if err := s.download(ctx, archive); err != nil {
			return fmt.Errorf("fetching the ClickHouse engine: %w\nWithout a network, run \"npm pack @chdb/%s@%s\" elsewhere and give the file with --engine",
				err, packageName, packageVersion)
		}
	}
	_, _ = fmt.Fprintf(s.Progress, "Unpacking the ClickHouse engine into %s\n", filepath.Dir(path))
	if err := unpack(archive, path); err != nil {
		return fmt.Errorf("%s: %w", archive, err)
	}
	return nil
}

func (s Source) download(ctx context.Context, path string) error {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	registry := cmp.Or(os.Getenv("npm_config_registry"), os.Getenv("NPM_CONFIG_REGISTRY"), purl.DefaultRegistry("npm"))
	address := fmt.Sprintf("%s/@chdb/%s/-/%[2]s-%s.tgz", strings.TrimRight(registry, "/"), packageName, packageVersion)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return errors.New("npm_config_registry is not a URL")
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", request.URL.Host, response.Status)
	}
	progress := terminal.NewProgress(s.Progress, fmt.Sprintf("Fetching the ClickHouse engine, once (%d MB)", packageBytes/1_000_000), packageBytes)
	defer progress.Done()
	return writeFile(path, io.TeeReader(io.LimitReader(response.Body, packageBytes+1), progress))
}

// unpack checks the whole package before it reads anything in it.
func unpack(archive, path string) error {
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return err
	}
	if sum := hex.EncodeToString(hash.Sum(nil)); sum != packageSHA256 {
		return fmt.Errorf("its SHA-256 is %s, not that of @chdb/%s@%s", sum, packageName, packageVersion)
	}
	unzipped, err := gzip.NewReader(io.NewSectionReader(file, 0, packageBytes))
	if err != nil {
		return err
	}
	for entries := tar.NewReader(unzipped); ; {
		entry, err := entries.Next()
		if err != nil {
			return err
		}
		if entry.Name == packagedLibrary {
			if err := writeFile(path+".part", entries); err != nil {
				return err
			}
			return os.Rename(path+".part", path)
		}
	}
}

func writeFile(path string, content io.Reader) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
