package show

import (
	"context"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/health"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/sink/store"
)

// Recall is Ask at the end of a past minute. The findings are those that were recorded in it, and History says if it was not.
// A cable's presence and sensors are still the last that were read. It gives no commands, since that time's LIDs may now be others'.
func Recall(ctx context.Context, db *store.Store, snapshot *topology.Snapshot, what string, minute timerange.Range) (Answer, error) {
	return gather(ctx, db, snapshot, what, moment{
		time: minute.Until,
		findings: func() ([]health.Finding, error) {
			findings, _, err := health.Past{Fabric: snapshot.FabricName, Range: minute}.Findings(ctx, db)
			return findings, err
		},
		statuses: func([]topology.Port) ([]Status, error) { return statusesDuring(ctx, db, snapshot.FabricName, minute) },
	})
}

// moment is the time that an answer is about, and reads what is known of that time alone.
type moment struct {
	time     time.Time
	findings func() ([]health.Finding, error)
	// statuses may give other ports' too.
	statuses func([]topology.Port) ([]Status, error)
}

func statusesDuring(ctx context.Context, db *store.Store, fabric string, minute timerange.Range) (statuses []Status, err error) {
	ports, err := health.PortsDuring(ctx, db, fabric, minute)
	for _, p := range ports {
		statuses = append(statuses, Status{
			AtPort: AtPort{p.GUID, p.Number}, Watch: "watched", LastSeen: p.LastSeen, State: p.State, Since: p.Since, MTU: p.MTU, SpeedBps: p.SpeedBps,
		})
	}
	return statuses, err
}
