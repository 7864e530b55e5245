package topology

import (
	"errors"
	"io"
	"os"
	"slices"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/textfile"
)

// MapPaths are the files that go with a dump. An empty path stands for a file that was not given.
type MapPaths struct{ Names, Labels, Agents string }

// readInto replaces the update's maps with what their files hold now, and returns a warning for each that it cannot read.
func (p MapPaths) readInto(update *topology.Update) (warnings []topology.Problem) {
	return slices.Concat(
		readAgain(p.Names, topology.ReadNameMap, &update.Names),
		readAgain(p.Labels, topology.ReadLabels, &update.Labels),
		readAgain(p.Agents, topology.ReadAgentMap, &update.Agents),
	)
}

// readAgain leaves value alone if the path is a pipe, which can be read only once. On an error it sets value
// to nil, so that the stored map is carried over and a slip in an editor does not stop the sweeps.
func readAgain[T any](path string, read func(string, io.Reader) (T, error), value *T) []topology.Problem {
	if path == "" || path == "-" {
		return nil
	}
	var fresh T
	info, err := os.Stat(path)
	switch {
	case err != nil:
	case !info.Mode().IsRegular():
		return nil
	case info.Size() == 0:
		err = errors.New("it is empty") // It is being written, or the export that writes it has failed.
	default:
		fresh, err = textfile.ReadOptional(path, read)
	}
	*value = fresh
	if err != nil {
		return []topology.Problem{{File: path, Message: "is not used now, so what is stored stands: " + err.Error()}}
	}
	return nil
}
