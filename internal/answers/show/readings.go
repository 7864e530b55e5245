package show

import (
	"context"
	_ "embed"
	"errors"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/verify"
	"github.com/ibscope/ibscope/sink/store"
)

var (
	//go:embed queries/ports.sql
	portsSQL string
	//go:embed queries/load.sql
	loadSQL string
	//go:embed queries/errors.sql
	errorsSQL string
	//go:embed queries/cables.sql
	cablesSQL string
	//go:embed queries/quality.sql
	qualitySQL string
)

// errorsReach is how far back errors.sql looks.
const errorsReach = 24 * time.Hour

// AtPort says which port a row is about. The database's driver fills only exported fields.
type AtPort struct {
	GUID string `ch:"guid" json:"-"`
	Port uint8  `ch:"port" json:"-"`
}

func (p AtPort) port() topology.Port { return store.PortOf(p.GUID, p.Port) }

// Status is a row of port_status.
type Status struct {
	AtPort
	Watch         string     `ch:"watch" json:"watch"`
	MeasuredBy    *string    `ch:"measured_by" json:"measured_by"`
	FirstSeen     *time.Time `ch:"first_seen" json:"first_seen"`
	LastSeen      *time.Time `ch:"last_seen" json:"last_seen"`
	State         string     `ch:"state" json:"state"`
	PhysicalState *string    `ch:"physical_state" json:"physical_state"`
	Since         *time.Time `ch:"since" json:"since"`
	MTU           *uint16    `ch:"mtu" json:"mtu"`
	Lanes         *uint8     `ch:"lanes" json:"lanes"`
	Speed         *string    `ch:"speed" json:"speed"`
	SpeedBps      *uint64    `ch:"speed_bps" json:"speed_bps"`
}

// Load is a link direction's traffic in the Seconds that were measured.
type Load struct {
	AtPort
	Seconds         float64  `ch:"seconds" json:"seconds"`
	Bps             float64  `ch:"bps" json:"bps"`
	Utilization     *float64 `ch:"utilization" json:"utilization"`
	PeakUtilization *float64 `ch:"peak_utilization" json:"peak_utilization"`
	WaitShare       *float64 `ch:"wait_share" json:"wait_share"`
}

// ErrorCount is a counter that rose in the last day, or that is full and so hides new errors.
type ErrorCount struct {
	AtPort
	Counter  string     `ch:"counter" json:"counter"`
	LastHour uint64     `ch:"last_hour" json:"last_hour"`
	LastDay  uint64     `ch:"last_day" json:"last_day"`
	LastRose *time.Time `ch:"last_rose" json:"last_rose"`
	Full     bool       `ch:"full" json:"full"`
}

// Cable is the cable or module that was last read in a port.
type Cable struct {
	AtPort
	Serial       string    `ch:"serial" json:"serial"`
	Present      bool      `ch:"present" json:"present"`
	FirstSeen    time.Time `ch:"first_seen" json:"first_seen"`
	LastSeen     time.Time `ch:"last_seen" json:"last_seen"`
	Medium       string    `ch:"medium" json:"medium"`
	Vendor       string    `ch:"vendor" json:"vendor"`
	Part         string    `ch:"part" json:"part"`
	LengthM      *float32  `ch:"length_m" json:"length_m"`
	TemperatureC *float32  `ch:"temperature_c" json:"temperature_c"`
	RxPowerMw    []float64 `ch:"rx_power_mw" json:"rx_power_mw"`
}

type quality struct {
	AtPort
	RawBER float64 `ch:"raw_ber"`
}

// portReader runs queries about the ends of an answer's links.
type portReader struct {
	db     *store.Store
	params store.Params
	ends   []*End
}

// readInto gives each row of a query to the ends that it is about.
func readInto[Row interface{ port() topology.Port }](ctx context.Context, r portReader, query string, keep func(*End, Row)) error {
	rows, err := store.Select[Row](ctx, r.db, query, r.params)
	handOut(rows, r.ends, keep)
	return err
}

func handOut[Row interface{ port() topology.Port }](rows []Row, ends []*End, keep func(*End, Row)) {
	for _, row := range rows {
		port := row.port()
		for _, end := range ends {
			if end.port() == port {
				keep(end, row)
			}
		}
	}
}

func (a *Answer) addReadings(ctx context.Context, db *store.Store, snapshot *topology.Snapshot, at moment) error {
	if len(a.Links) == 0 {
		return nil
	}
	r := portReader{db: db, ends: a.ends(), params: store.Params{
		"fabric": a.Fabric, "ports": store.PortSet(a.ports()), "now": at.time.Unix(), "from": a.Recent.From.Unix(), "until": a.Recent.Until.Unix(),
	}}
	// Checkpoints that cannot be read leave a doubt, which Write words. They must not cost the rest of the answer.
	counters, _ := verify.StoredCounters(ctx, db, snapshot)
	statuses, err := at.statuses(a.ports())
	if err != nil {
		return err
	}
	handOut(statuses, r.ends, func(end *End, status Status) { end.setStatus(status, counters, at.time) })
	return errors.Join(
		readInto(ctx, r, loadSQL, func(end *End, load Load) { end.Sent = &load }),
		readInto(ctx, r, rootsSQL, (*End).addWait),
		readInto(ctx, r, errorsSQL, func(end *End, count ErrorCount) { end.Errors = append(end.Errors, count) }),
		readInto(ctx, r, cablesSQL, func(end *End, cable Cable) { end.Cable = &cable }),
		readInto(ctx, r, qualitySQL, func(end *End, q quality) { end.RawBER = &q.RawBER }),
	)
}

// setStatus also settles whether no rows of errors mean no errors. Only rises are stored, so the tables cannot tell.
func (e *End) setStatus(status Status, counters verify.Counters, now time.Time) {
	since := now.Add(-errorsReach)
	e.Status, e.SendsErrors = status, counters.WereSent(e.port(), since)
	if status.LastSeen != nil && status.LastSeen.After(since) && (e.SendsErrors == nil || *e.SendsErrors) {
		e.Errors = []ErrorCount{}
	}
}
