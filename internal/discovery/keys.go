package discovery

import (
	"errors"
	"io"
	"io/fs"
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/textfile"
)

// Keys are a fabric's M_Keys.
type Keys struct {
	// Common is for the ports that ByPort lacks.
	Common uint64
	ByPort map[topology.GUID]uint64
	// Neighbours has the port GUID at the far end of a cable. Its keys have a port GUID in place of the node's.
	Neighbours map[topology.Port]topology.GUID
}

// ReadKeys reads OpenSM's guid2mkey file, unless the path is empty, and the file neighbors that OpenSM keeps beside it.
func ReadKeys(common uint64, guid2mkey string) (keys Keys, err error) {
	keys.Common = common
	if keys.ByPort, err = textfile.ReadOptional(guid2mkey, topology.ReadMKeys); err != nil || guid2mkey == "" {
		return keys, err
	}
	keys.Neighbours, err = textfile.ReadOptional(filepath.Join(filepath.Dir(guid2mkey), "neighbors"), readNeighbours)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		err = nil // The walk has other ways to a key.
	}
	return keys, err
}

// readNeighbours reads lines of two ports, each as 0xGUID:NUMBER.
func readNeighbours(file string, r io.Reader) (map[topology.Port]topology.GUID, error) {
	parse := func(word string) (topology.Port, bool) {
		guidText, numberText, _ := strings.Cut(word, ":")
		guid, isGUID := topology.ParseGUID(guidText)
		number, err := strconv.ParseUint(numberText, 10, 8)
		return topology.Port{Node: guid, Number: uint8(number)}, isGUID && err == nil
	}
	text, err := textfile.Read(file, r)
	if err != nil {
		return nil, err
	}
	neighbours := map[topology.Port]topology.GUID{}
	for number, line := range textfile.NumberedLines(text) {
		words := append(strings.Fields(line), "", "")
		near, nearOK := parse(words[0])
		far, farOK := parse(words[1])
		if !nearOK || !farOK {
			return nil, topology.Problem{File: file, Line: number, Message: "expected 0xGUID:PORT 0xGUID:PORT"}
		}
		neighbours[near] = far.Node
	}
	return neighbours, nil
}

func (k Keys) of(portGUID topology.GUID) uint64 {
	if key, listed := k.ByPort[portGUID]; listed {
		return key
	}
	return k.Common
}

// A wrong key gets no answer, and makes the port send the subnet manager a trap. So guesses are bounded.
const (
	// mostUnaccounted is the most keys that are worth trying in turn.
	mostUnaccounted = 64
	mostGuesses     = 512
	// mostGuessingWalks is for one port, until it answers or the keys change. It allows for a lost reply.
	mostGuessingWalks = 3
)

// keyring finds the key of a node that has not yet said who it is, and remembers it from walk to walk.
type keyring struct {
	Keys
	// shared is the key that most ports in the file have, unless each has its own.
	shared []uint64
	// worked is the key that the far end of a port last answered to.
	worked map[topology.Port]uint64
	// unaccounted is the keys of the ports that a silent cable could lead to.
	unaccounted []uint64

	mu            sync.Mutex
	guessingWalks map[topology.Port]int
	guessesLeft   int
}

func (r *keyring) beginWalk(keys Keys) {
	if r.worked == nil || keys.Common != r.Common || !maps.Equal(keys.ByPort, r.ByPort) {
		r.worked, r.guessingWalks, r.shared = map[topology.Port]uint64{}, map[topology.Port]int{}, nil
		uses := map[uint64]int{}
		for _, key := range keys.ByPort {
			uses[key]++
			if 2*uses[key] > len(keys.ByPort) {
				r.shared = []uint64{key}
			}
		}
	}
	r.Keys, r.guessesLeft = keys, mostGuesses
}

func (r *keyring) noteWorked(near *port, key uint64) {
	r.worked[near.id()] = key
	delete(r.guessingWalks, near.id())
}

// likely returns the keys that the far end of a port may have, the likeliest first. Former is the port GUID that was there before, or 0.
func (r *keyring) likely(near *port, former topology.GUID) (keys []uint64) {
	if key, known := r.worked[near.id()]; known {
		keys = append(keys, key)
	}
	for _, guid := range []topology.GUID{r.Neighbours[topology.Port{Node: near.endPort().guid, Number: near.number}], former} {
		if guid != 0 {
			keys = append(keys, r.of(guid))
		}
	}
	return append(append(keys, r.shared...), r.Common)
}

// listUnaccounted notes the keys of the ports that were not found, and of those that may have a further cable.
func (r *keyring) listUnaccounted(s *Survey) {
	left := maps.Clone(r.ByPort)
	for _, end := range s.endPorts() {
		// The planes of a multi-plane adapter share a port GUID, so an adapter with an unlinked port stays too.
		mayHaveMore := func(p port) bool { return p.number != 0 && p.peer == nil && p.state != down }
		if !slices.ContainsFunc(end.node.ports, mayHaveMore) {
			delete(left, end.guid)
		}
	}
	r.unaccounted = slices.Compact(slices.Sorted(maps.Values(left)))
	if len(r.unaccounted) > mostUnaccounted {
		s.warn("too many of the M_Keys could be a silent port's to try each; keep OpenSM's file neighbors beside guid2mkey, or start from an earlier dump")
		r.unaccounted = nil
	}
}

// guesses yields the keys to try at a port whose far end did not answer to the first of the likely ones.
func (r *keyring) guesses(near *port, likely []uint64) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		tried := map[uint64]bool{likely[0]: true}
		for _, key := range slices.Concat(likely, r.unaccounted) {
			if tried[key] {
				continue
			}
			if !r.spendGuess(near, len(tried) == 1) || !yield(key) {
				return
			}
			tried[key] = true
		}
	}
}

func (r *keyring) spendGuess(near *port, isFirst bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.guessesLeft == 0 || isFirst && r.guessingWalks[near.id()] == mostGuessingWalks {
		return false
	}
	if isFirst {
		r.guessingWalks[near.id()]++
	}
	r.guessesLeft--
	return true
}
