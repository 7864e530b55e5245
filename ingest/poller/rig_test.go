package poller_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/ingest/poller"
	"github.com/ibscope/ibscope/internal/base/mad"
	"github.com/ibscope/ibscope/internal/testkit/standin"
	"github.com/ibscope/ibscope/loadtest/simulator"
	"github.com/ibscope/ibscope/schema"
)

// rig is a poller on the stand-in, in made-up time. What it reads goes through sFlow, as a receiver gets it.
type rig struct {
	*standin.Fabric
	t           *testing.T
	target      poller.Target
	config      poller.Config
	local, leaf *standin.Node
	logs        *observer.ObservedLogs

	mu        sync.Mutex
	datagrams []*schema.Datagram
}

func smallTree(t *testing.T) *topology.Fabric {
	t.Helper()
	fabric, err := simulator.FatTree{Leaves: 4, Spines: 2, HostsPerLeaf: 6, Cables: 1, Rate: "4xNDR"}.Fabric()
	require.NoError(t, err)
	return fabric
}

// onRig runs a test with the poller on the fabric's first adapter.
func onRig(t *testing.T, fabric *topology.Fabric, test func(t *testing.T, r *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{Fabric: standin.New(t, fabric), t: t, target: poller.Target{Fabric: fabric}, config: poller.DefaultConfig()}
		for _, node := range r.Nodes {
			if r.local == nil && node.Kind == topology.Adapter {
				r.local, r.leaf = node, node.Ports[1].Peer.Node
			}
		}
		test(t, r)
	})
}

func (r *rig) poller() (*poller.Fabric, poller.Emit) {
	port, err := mad.OpenOn(r.Host(r.local), mad.Options{})
	require.NoError(r.t, err)
	r.t.Cleanup(port.Close)
	core, logs := observer.New(zap.WarnLevel)
	fabric, err := poller.NewFabric(r.config, port, zap.New(core), prometheus.NewRegistry())
	require.NoError(r.t, err)
	r.logs, r.datagrams = logs, nil
	return fabric, poller.NewSender(r, "default", 77, zap.NewNop(), prometheus.NewRegistry()).Send
}

func (r *rig) Write(payload []byte) (int, error) {
	w := wire{t: r.t}
	n, err := w.Write(payload)
	w.datagrams[0].ReceivedUnixMs = time.Now().UnixMilli()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.datagrams = append(r.datagrams, w.datagrams[0])
	return n, err
}

func (r *rig) once() (answered int) {
	fabric, emit := r.poller()
	_, answered, err := fabric.Once(r.t.Context(), r.target, true, emit)
	require.NoError(r.t, err)
	return answered
}

func (r *rig) run(length time.Duration) {
	ctx, cancel := context.WithCancel(r.t.Context())
	time.AfterFunc(length, cancel)
	targets := make(chan poller.Target, 1)
	targets <- r.target
	fabric, emit := r.poller()
	require.NoError(r.t, fabric.Run(ctx, targets, emit))
}

func (r *rig) counters(node *standin.Node, port uint32) (samples []*schema.CounterSample) {
	for _, d := range r.datagrams {
		for _, sample := range d.Counters {
			if d.NodeGuid == uint64(node.GUID) && sample.Ifindex == port {
				samples = append(samples, sample)
			}
		}
	}
	return samples
}

func (r *rig) physical(node *standin.Node, port uint32) (samples []*schema.PhysicalSample) {
	for _, d := range r.datagrams {
		for _, sample := range d.Physical {
			if d.NodeGuid == uint64(node.GUID) && sample.Port == port {
				samples = append(samples, sample)
			}
		}
	}
	return samples
}

// logged counts the warnings whose error has a text in it.
func (r *rig) logged(text string) int {
	return r.logs.Filter(func(entry observer.LoggedEntry) bool {
		cause, _ := entry.ContextMap()["error"].(string)
		return strings.Contains(entry.Message+cause, text)
	}).Len()
}

func always(counters map[string]uint64) func(time.Time) map[string]uint64 {
	return func(time.Time) map[string]uint64 { return counters }
}
