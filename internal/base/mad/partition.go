package mad

import (
	"cmp"
	"fmt"
	"sync/atomic"
	"time"
)

// refreshEvery bounds how often the P_Key table is read again.
const refreshEvery = 30 * time.Second

// partition follows a P_Key's place in the local port's table, which the subnet manager may rewrite at any time.
type partition struct {
	kernel Kernel
	wanted uint16
	state  atomic.Pointer[membership]
}

type membership struct {
	local  Local
	index  uint16
	readAt time.Time
}

// newPartition chooses the local port, and finds the partition in its table. A port that no subnet manager
// has set up may have no table yet, so only a partition that was asked for must be there.
func newPartition(kernel Kernel, options Options) (*partition, error) {
	ports, err := kernel.Ports()
	if err != nil {
		return nil, err
	}
	state, p := &membership{readAt: time.Now()}, &partition{kernel: kernel, wanted: cmp.Or(options.Partition, DefaultPartition)}
	if state.local, err = choose(ports, options.Adapter, options.Port); err != nil {
		return nil, err
	}
	var found bool
	if state.index, state.local.PKey, found = findPKey(ports, state.local, p.wanted); !found && options.Partition != 0 {
		return nil, fmt.Errorf("%s is not in partition %#04x; /sys/class/infiniband/%s/ports/%d/pkeys lists those that it is in",
			state.local, options.Partition, state.local.Adapter, state.local.Number)
	}
	p.state.Store(state)
	return p, nil
}

func (p *partition) current() *membership { return p.state.Load() }

// refresh is called when a query fails, since a table that has changed makes all of them fail.
func (p *partition) refresh() {
	old := p.current()
	if time.Since(old.readAt) < refreshEvery {
		return
	}
	next := *old
	next.readAt = time.Now()
	if !p.state.CompareAndSwap(old, new(next)) {
		return // Another query is reading it.
	}
	ports, _ := p.kernel.Ports() // With no ports to be read, what is known stands.
	if index, key, found := findPKey(ports, next.local, p.wanted); found {
		next.index, next.local.PKey = index, key
		p.state.Store(&next)
	}
}
