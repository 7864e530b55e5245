package simulator

import (
	"math/rand/v2"
	"slices"
)

// This file moves packets through a lossless fabric, a step at a time. In a step, the fastest link sends one packet.
// Each link has one buffer at its far end, which all its flows share, and sends only while that has room.
// Nothing here knows of roots: waits spread because packets for a busy port fill the buffers in front of it.
const (
	bufferPackets = 24
	// backlogPackets is how far a program runs ahead of its adapter before it blocks.
	backlogPackets = 4
	// The buffers fill in warmUpSteps, which are not counted.
	warmUpSteps, countedSteps = 1500, 3000
	stepsBetweenBlames        = 10
)

// demand is a flow that wants to send so many bytes a millisecond.
type demand struct {
	path       []*direction
	bytesPerMs float64
}

// pressure is the steady state under some demands. Times are shares of the whole.
type pressure struct {
	// bytesPerMs is what each demand gets.
	bytesPerMs []float64
	// waited is how long a direction had a packet and no credit, and behind divides that among the roots.
	waited map[*direction]float64
	behind map[blame]float64
}

type blame struct{ waiter, root *direction }

// creditLink is a link direction's sender, and the buffer at its far end.
type creditLink struct {
	*direction
	// speed and drain are packets a step: of the link, and of the host that empties its buffer, if it ends at one.
	speed, drain float64
	// sendable and drainable grow by those, and a packet takes 1.
	sendable, drainable float64
	// ready has the queues with packets for this link. They take turns.
	ready []*packetQueue
	// buffered counts the packets at the far end, which stand in one queue for each next link.
	buffered int
	queues   []*packetQueue
	waits    int
}

// packetQueue holds packets for one link. They came over from, or if that is nil, from one flow's program.
type packetQueue struct {
	from, to *creditLink
	packets  []packet
}

type packet struct{ flow, hop int32 }

type creditFlow struct {
	// queues has the one in front of each link of the path.
	queues []*packetQueue
	// gap is the mean number of steps between its packets, and next is when one is due.
	gap, next float64
	delivered int
}

type creditFabric struct {
	links []*creditLink
	flows []creditFlow
	// due has the flows that have a packet in each step.
	due    [warmUpSteps + countedSteps][]int32
	random *rand.Rand
}

// press finds the steady state. drains has the share of its link's rate at which each slow receiver takes packets.
func press(demands []demand, drains map[*direction]float64, random *rand.Rand) pressure {
	var fastest float64
	for _, d := range demands {
		for _, hop := range d.path {
			fastest = max(fastest, float64(hop.capacityBps)/8000)
		}
	}
	c := newCreditFabric(demands, drains, fastest, random)
	result := pressure{waited: map[*direction]float64{}, behind: map[blame]float64{}}
	blames, blamed := map[blame]float64{}, map[*direction]float64{}
	for step := range c.due {
		c.offer(step)
		for _, l := range c.links {
			isBlocked := c.send(l, step >= warmUpSteps)
			if isBlocked && step >= warmUpSteps && random.IntN(stepsBetweenBlames) == 0 {
				blames[blame{l.direction, c.rootOf(l)}]++
				blamed[l.direction]++
			}
		}
	}
	for _, f := range c.flows {
		result.bytesPerMs = append(result.bytesPerMs, fastest*float64(f.delivered)/countedSteps)
	}
	for _, l := range c.links {
		if l.waits > 0 {
			result.waited[l.direction] = float64(l.waits) / countedSteps
		}
	}
	for b, count := range blames {
		if b.root != nil {
			result.behind[b] = result.waited[b.waiter] * count / blamed[b.waiter]
		}
	}
	return result
}

func newCreditFabric(demands []demand, drains map[*direction]float64, fastest float64, random *rand.Rand) *creditFabric {
	c, links := &creditFabric{random: random}, map[*direction]*creditLink{}
	for i, d := range demands {
		f := creditFlow{gap: fastest / d.bytesPerMs}
		var from *creditLink
		for _, hop := range d.path {
			if links[hop] == nil {
				links[hop] = &creditLink{direction: hop, speed: float64(hop.capacityBps) / 8000 / fastest}
				c.links = append(c.links, links[hop])
			}
			f.queues, from = append(f.queues, from.queueFor(links[hop])), links[hop]
		}
		from.drain = 1
		if drains[from.direction] > 0 {
			from.drain = drains[from.direction] * from.speed
		}
		c.flows = append(c.flows, f)
		c.schedule(int32(i), f.gap*random.Float64())
	}
	return c
}

// queueFor returns the queue in the link's buffer for a next link. With no link, it makes one for a program.
func (l *creditLink) queueFor(next *creditLink) *packetQueue {
	if l == nil {
		return &packetQueue{to: next}
	}
	if i := slices.IndexFunc(l.queues, func(q *packetQueue) bool { return q.to == next }); i >= 0 {
		return l.queues[i]
	}
	l.queues = append(l.queues, &packetQueue{from: l, to: next})
	return l.queues[len(l.queues)-1]
}

func (c *creditFabric) schedule(flow int32, after float64) {
	f := &c.flows[flow]
	f.next += after
	if f.next < float64(len(c.due)) {
		c.due[int(f.next)] = append(c.due[int(f.next)], flow)
	}
}

// offer has the programs hand their packets to the adapters, at uneven gaps.
func (c *creditFabric) offer(step int) {
	for ; len(c.due[step]) > 0; c.due[step] = c.due[step][1:] {
		flow := c.due[step][0]
		if first := c.flows[flow].queues[0]; len(first.packets) < backlogPackets {
			first.add(packet{flow: flow})
		}
		c.schedule(flow, c.flows[flow].gap*(0.5+c.random.Float64()))
	}
}

func (q *packetQueue) add(p packet) {
	q.packets = append(q.packets, p)
	if len(q.packets) == 1 {
		q.to.ready = append(q.to.ready, q)
	}
}

// send gives a link its step, and reports whether it had a packet and no credit.
func (c *creditFabric) send(l *creditLink, counts bool) (isBlocked bool) {
	if l.drain > 0 && l.buffered > 0 {
		l.drainable += l.drain
		if l.drainable >= 1 {
			l.drainable--
			l.buffered--
		}
	}
	if l.sendable < 1 {
		l.sendable += l.speed
	}
	if l.sendable < 1 || len(l.ready) == 0 {
		return false
	}
	if l.buffered == bufferPackets {
		if counts {
			l.waits++
		}
		return true
	}
	q := l.ready[0]
	p := q.packets[0]
	q.packets, l.ready = slices.Delete(q.packets, 0, 1), slices.Delete(l.ready, 0, 1)
	if len(q.packets) > 0 {
		l.ready = append(l.ready, q)
	}
	if q.from != nil {
		q.from.buffered--
	}
	l.sendable--
	l.buffered++
	if f := &c.flows[p.flow]; int(p.hop)+1 < len(f.queues) {
		f.queues[p.hop+1].add(packet{p.flow, p.hop + 1})
	} else if counts {
		f.delivered++
	}
	return false
}

// rootOf looks into the buffers, which no counter shows. It follows the longest queue of each full one, to a link
// that has credits to spare or that ends at a host. It returns nil if the full buffers form a loop.
func (c *creditFabric) rootOf(l *creditLink) *direction {
	for range c.links {
		if l.drain > 0 || l.buffered < bufferPackets/2 {
			return l.direction
		}
		l = slices.MaxFunc(l.queues, func(a, b *packetQueue) int { return len(a.packets) - len(b.packets) }).to
	}
	return nil
}
