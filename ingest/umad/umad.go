// Package umad sends InfiniBand management queries through libibumad, which it loads at run time.
// The only method that it can send is Get.
package umad

import (
	"time"

	"github.com/ibscope/ibscope/internal/base/mad"
)

type (
	// Class is a management class.
	Class = mad.Class
	// Query asks the port at a LID for an attribute.
	Query = mad.Query
	// Data is an attribute as it came.
	Data = mad.Data
	// Port is an open port of a local adapter. It is safe for concurrent use.
	Port = mad.Port
)

// The classes that Port.Get speaks.
const (
	// Subnet queries are routed by LID.
	Subnet      = mad.Subnet
	Performance = mad.Performance
)

// The ways in which a query can fail.
var (
	ErrNoAnswer = mad.ErrNoAnswer
	ErrRefused  = mad.ErrRefused
)

// Open opens an adapter's port. An empty name and port 0 choose the first active InfiniBand port.
func Open(adapter string, port uint8, timeout time.Duration) (*Port, error) {
	return mad.Open(mad.Options{Adapter: adapter, Port: port, Timeout: timeout})
}

// Exit is os.Exit, but lets C libraries clean up first. ibsim's gives back its place in the simulator.
func Exit(status int) { mad.Exit(status) }
