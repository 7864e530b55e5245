package peers

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"

	"golang.org/x/time/rate"
)

const (
	// On mlx5 each queue pair that is listed costs a firmware command, and holds that queue pair's lock meanwhile.
	queuePairsASecond = 1000
	// mostQueuePairs is for one device. Listing them can take two tries.
	mostQueuePairs = 4096
	// mostConnections only bounds memory, since the kernel lists them from its own.
	mostConnections = 1 << 18
)

// resourceKey is what stays the same while a resource lasts. On older kernels a connection has no id, so the addresses count too.
type resourceKey struct {
	id, port, queuePair uint32
	source, destination netip.Addr
}

type listing map[resourceKey]resource

// lister lists one kind of resource, within its limits.
type lister struct {
	kernel kernel
	kind   resourceKind
	most   int
	pace   *rate.Limiter
}

// list returns a device's resources. With an error it returns those that it found, which may not be all.
//
// The kernel resumes a long list by position, so resources that come or go meanwhile make it skip or repeat others.
// A list counts as whole if it agrees with the kernel's count before and after.
func (l lister) list(ctx context.Context, device uint32) (listing, error) {
	all := listing{}
	var err error
	for range 2 {
		var found listing
		var isWhole bool
		found, isWhole, err = l.try(ctx, device)
		if err == nil && isWhole {
			return found, nil
		}
		maps.Copy(all, found)
	}
	if err == nil {
		err = errors.New("the lists disagree with the kernel's count, as when some come or go meanwhile")
	}
	return all, fmt.Errorf("cannot list all %s: %w", l.kind.plural, err)
}

func (l lister) try(ctx context.Context, device uint32) (found listing, isWhole bool, err error) {
	errTooMany := fmt.Errorf("there are more than %d", l.most)
	before, err := l.kernel.count(ctx, device, l.kind)
	if err != nil {
		return nil, false, err
	}
	if before > l.most {
		return nil, false, errTooMany
	}
	found, entries := listing{}, 0
	err = l.kernel.dump(ctx, device, l.kind, func(r resource) error {
		entries++
		if entries > l.most {
			return errTooMany
		}
		found[resourceKey{r.id, r.port, r.queuePair, r.source, r.destination}] = r
		return l.pace.Wait(ctx)
	})
	if err != nil {
		return found, false, err
	}
	after, err := l.kernel.count(ctx, device, l.kind)
	return found, before == after && after == entries && entries == len(found), err
}
