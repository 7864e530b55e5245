package mad

import "time"

// Kernel is what lies under a Port: libibumad and the kernel's driver, or a test's stand-in for them.
type Kernel interface {
	// Ports lists this host's ports, by adapter and then by number.
	Ports() ([]KernelPort, error)
	// Open opens a port for the given classes.
	Open(adapter string, port uint8, classes ...Class) (Device, error)
}

// KernelPort is one port of one of the kernel's devices.
type KernelPort struct {
	Adapter string
	// Number is 0 on a switch.
	Number     uint8
	GUID       uint64
	InfiniBand bool
	// LinkUp is the physical state. A port is Active once a subnet manager has set it up as well.
	LinkUp, Active bool
	// NoSubnetQueries marks a port that cannot send them: a virtual function, or a multi-plane adapter's own device.
	NoSubnetQueries bool
	// PKeys is the port's table of partitions. The top bit marks a full member.
	PKeys []uint16
}

// Device is an open port. Send and Receive may run at once, but neither beside itself.
//
// The kernel keeps a query until it is answered or its time is up. It drops an answer that matches no query
// that it keeps, and refuses a query with the transaction id of one that it keeps.
type Device interface {
	Send(Envelope, *Datagram) error
	// Receive waits for an answer, or for the head of a query whose time is up.
	Receive(into *Datagram, wait time.Duration) (Arrival, error)
	Close()
}

// Envelope says where a datagram goes, and how long the kernel waits for its answer.
type Envelope struct {
	LID             uint16
	QueuePair, QKey uint32
	ServiceLevel    uint8
	PKeyIndex       uint16
	Timeout         time.Duration
}

// Arrival is what Receive got.
type Arrival uint8

// The arrivals.
const (
	Nothing Arrival = iota
	Answer
	TimedOut
)
