package files

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ibscope/ibscope/enrich/topology"
)

// ReadRoutes reads forwarding tables from files, and from every file in a folder. No paths give nil.
func ReadRoutes(paths []string) (*topology.Routes, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	routes := &topology.Routes{}
	for _, path := range paths {
		names := []string{path}
		if entries, err := os.ReadDir(path); err == nil {
			names = nil
			for _, entry := range slices.DeleteFunc(entries, func(e os.DirEntry) bool { return e.IsDir() || strings.HasPrefix(e.Name(), ".") }) {
				names = append(names, filepath.Join(path, entry.Name()))
			}
		}
		for _, name := range names {
			if _, err := ReadOptional(name, func(name string, r io.Reader) (bool, error) { return true, routes.Read(name, r) }); err != nil {
				return nil, err
			}
		}
	}
	return routes, nil
}
