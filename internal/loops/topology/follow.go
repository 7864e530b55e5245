package topology

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"go.uber.org/zap"

	"github.com/ibscope/ibscope/enrich"
	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/ingest/poller"
	"github.com/ibscope/ibscope/internal/base/textfile"
	"github.com/ibscope/ibscope/internal/base/timing"
	"github.com/ibscope/ibscope/sink/store"
)

const followEvery = 2 * time.Second

// Follower keeps a poller's target up to date with a dump file, or else with the stored snapshot.
type Follower struct {
	DumpFile, MKeyFile, VendorKeyFile string
	Store                             *store.Store
	FabricName                        string
	Log                               *zap.Logger
}

// version changes when the target does.
func (f Follower) version(ctx context.Context) (version string, err error) {
	for _, path := range []string{f.DumpFile, f.MKeyFile, f.VendorKeyFile} {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			version += fmt.Sprint(info.ModTime(), info.Size())
		}
	}
	if f.DumpFile == "" {
		var refs []enrich.SnapshotRef
		refs, err = f.Store.Snapshots(ctx)
		version += fmt.Sprint(enrich.NewHistory(refs).At(f.FabricName, time.Now().UnixMilli()))
	}
	return version, err
}

// Target returns what is to be polled now.
func (f Follower) Target(ctx context.Context) (target poller.Target, err error) {
	if target.MKeys, err = textfile.ReadOptional(f.MKeyFile, topology.ReadMKeys); err != nil {
		return target, err
	}
	if target.VendorKeys, err = textfile.ReadOptional(f.VendorKeyFile, topology.ReadMKeys); err != nil {
		return target, err
	}
	if f.DumpFile != "" {
		dump, err := textfile.ReadOptional(f.DumpFile, topology.ReadDump)
		if err != nil {
			return target, err
		}
		fabric, problems := dump.Build(nil, nil)
		target.Fabric = fabric
		return target, topology.Refusal(problems)
	}
	snapshot, err := f.Store.SnapshotAt(ctx, f.FabricName, time.Now())
	if snapshot == nil {
		return target, cmp.Or(err, fmt.Errorf(`fabric %s has no snapshot yet; run "ibscope topology watch", or give --topology`, f.FabricName))
	}
	target.Fabric = snapshot.Fabric
	return target, nil
}

// Run sends each new target until ctx ends. It fails if files are bad at the start, and after that
// keeps the last good target.
func (f Follower) Run(ctx context.Context, targets chan<- poller.Target) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var failure error
	var current, complaint string
	started := false
	_ = timing.Every(ctx, followEvery, func() {
		version, err := f.version(ctx)
		if err == nil && started && version == current {
			return
		}
		var target poller.Target
		if err == nil {
			target, err = f.Target(ctx)
		}
		switch {
		case err == nil:
			current, started, complaint = version, true, ""
			select {
			case targets <- target:
			case <-ctx.Done():
			}
		case !started && f.DumpFile != "":
			failure = err
			stop()
		case err.Error() != complaint && ctx.Err() == nil:
			complaint = err.Error()
			f.Log.Warn("cannot follow the topology; will retry", zap.Error(err))
		}
	})
	return failure
}
