package mad

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ibscope/ibscope/internal/base/timing"
)

const (
	// DefaultTimeout is how long the first try at a query waits.
	DefaultTimeout = 200 * time.Millisecond
	// DefaultSubnetInFlight is OpenSM's limit. VL15 has no flow control, so a switch drops what does not fit its small buffer.
	DefaultSubnetInFlight = 4

	// patience is a little over the 2.15 s that switches allow themselves for an answer.
	patience       = 2200 * time.Millisecond
	firstBusyPause = 10 * time.Millisecond
	statusBusy     = 0x01
)

// Options say which local port to open, and how to use it. The zero value has the defaults.
type Options struct {
	// Adapter and Port narrow the choice, which falls on the first active InfiniBand port.
	Adapter string
	Port    uint8
	Timeout time.Duration
	// SubnetInFlight is the most queries of the classes Subnet and Directed that are under way at once.
	SubnetInFlight int
	// Partition and ServiceLevel are for the other classes.
	Partition    uint16
	ServiceLevel uint8
}

// Port is an open port of a local adapter. It is safe for concurrent use.
type Port struct {
	options Options
	// general carries the classes that are not on VL15. On most adapters it is the one plane's channel too.
	general     *channel
	planes      map[uint8]*channel
	subnetSlots chan struct{}
	partition   *partition
	calls       sync.Pool

	repeats, busyAnswers atomic.Uint64
}

// Open opens one of this host's ports.
func Open(options Options) (*Port, error) {
	library, err := loadLibrary()
	if err != nil {
		return nil, err
	}
	return OpenOn(library, options)
}

// OpenOn is Open for another Kernel.
func OpenOn(kernel Kernel, options Options) (_ *Port, err error) {
	options.Timeout = cmp.Or(options.Timeout, DefaultTimeout)
	p := &Port{options: options, planes: map[uint8]*channel{}, subnetSlots: make(chan struct{}, cmp.Or(options.SubnetInFlight, DefaultSubnetInFlight))}
	p.calls.New = func() any { return &call{arrived: make(chan Arrival, 1)} }
	if p.partition, err = newPartition(kernel, options); err != nil {
		return nil, err
	}
	if err := p.openChannels(kernel, p.Local()); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (p *Port) openChannels(kernel Kernel, local Local) error {
	classes, multiPlane := []Class{Performance, Vendor}, local.SubnetAdapter != local.Adapter
	if !multiPlane {
		classes = append(classes, Subnet, Directed)
	}
	device, err := kernel.Open(local.Adapter, local.Number, classes...)
	if err != nil {
		return err
	}
	p.general = newChannel(device)
	for _, plane := range local.Planes {
		p.planes[plane] = p.general
		if !multiPlane {
			continue
		}
		if device, err = kernel.Open(local.SubnetAdapter, plane, Subnet, Directed); err != nil {
			return err
		}
		p.planes[plane] = newChannel(device)
	}
	p.planes[0] = p.planes[local.Planes[0]]
	return nil
}

// Close waits for the receivers. No query may be under way.
func (p *Port) Close() {
	open := map[*channel]bool{p.general: true}
	for _, plane := range p.planes {
		open[plane] = true
	}
	for c := range open {
		if c != nil {
			c.close()
		}
	}
}

// Local says which port this is.
func (p *Port) Local() Local { return p.partition.current().local }

// Repeats returns how often a query was sent again: for want of an answer, and because the device was busy.
func (p *Port) Repeats() (unanswered, busy uint64) { return p.repeats.Load(), p.busyAnswers.Load() }

// Get asks once, and fills data with the answer. It is for other programs, and takes any attribute of the classes Subnet and Performance.
func (p *Port) Get(query Query, data *Data) error {
	query.Brief = true
	if query.Class != Subnet && query.Class != Performance {
		return p.Ask(context.Background(), query, data)
	}
	return p.exchange(context.Background(), query, query.encode, data[:], dataAt)
}

// Ask fills data with the answer to a query for one of the allowed attributes. It asks again while answers are
// lost, late or busy, and returns ErrNoAnswer once a device has had all the time that it may take.
func (p *Port) Ask(ctx context.Context, query Query, data *Data) error {
	if err := query.check(); err != nil {
		return err
	}
	return p.exchange(ctx, query, query.encode, data[:], dataAt)
}

// exchange sends what encode writes to where the query goes, and copies the answer from byte at on.
func (p *Port) exchange(ctx context.Context, query Query, encode func(*Datagram), into []byte, at int) error {
	call := p.calls.Get().(*call)
	defer p.calls.Put(call)
	call.request, call.transaction = Datagram{}, 0
	encode(&call.request)
	channel, envelope := p.general, Envelope{LID: query.LID}
	if query.Class.onVL15() {
		channel = p.planes[query.Plane]
		if channel == nil {
			return fmt.Errorf("the local port has no plane %d", query.Plane)
		}
		if query.Class == Directed {
			envelope.LID = permissiveLID
		}
		select {
		case p.subnetSlots <- struct{}{}:
			call.place = p.subnetSlots
			defer call.leavePlace()
		case <-ctx.Done():
			return ctx.Err()
		}
	} else {
		const generalServicesQKey = 0x80010000
		envelope.QueuePair, envelope.QKey = 1, generalServicesQKey
		envelope.ServiceLevel, envelope.PKeyIndex = p.options.ServiceLevel, p.partition.current().index
	}
	err := p.persist(ctx, channel, call, envelope, query.Brief)
	if err == nil {
		copy(into, call.answer[at:])
	} else if !query.Class.onVL15() {
		p.partition.refresh()
	}
	return err
}

// persist tries until there is a final answer. Every second wait is twice as long, which spares a device that is slow.
func (p *Port) persist(ctx context.Context, channel *channel, call *call, envelope Envelope, brief bool) error {
	var waited time.Duration
	for timeouts, pause := 0, firstBusyPause; ; {
		envelope.Timeout = p.options.Timeout << (timeouts / 2)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		answered, err := channel.try(call, envelope)
		busy := answered && call.isBusy()
		switch {
		case err != nil:
			return err
		case busy:
			waited += pause
		case !answered:
			waited += envelope.Timeout
		case call.answer.status() != 0:
			return ErrRefused
		default:
			return nil
		}
		if brief || waited >= patience && (busy || timeouts > 0) {
			return ErrNoAnswer
		}
		if !busy {
			timeouts++
			p.repeats.Add(1)
			continue
		}
		p.busyAnswers.Add(1)
		if !timing.Sleep(ctx, pause) {
			return ctx.Err()
		}
		pause *= 2
	}
}
