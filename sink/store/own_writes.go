package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// OwnWritesError says why a worker may not see what it has written, and so could store rows twice.
type OwnWritesError struct{ Cause, Remedy string }

func (e *OwnWritesError) Error() string {
	return fmt.Sprintf("workers could store rows twice, because %s. %s", e.Cause, e.Remedy)
}

// CheckOwnWrites returns an *OwnWritesError if the servers are set up so that a worker may not read what it wrote.
// Any other error means that it could not tell. It passes over a server that is down, as long as one answers.
func (s *Store) CheckOwnWrites(ctx context.Context) error {
	l, err := s.readLayout(ctx)
	if err != nil && !isMissing(err) {
		return err
	}
	d, err := s.survey(ctx, l)
	if err != nil {
		return err
	}
	if err := d.check(); err != nil || !d.onCloud {
		return err
	}
	return s.checkSharedWindow(ctx)
}

// refuseNewDatabase lets a database that is in use be migrated whatever its servers are, since it must be able to upgrade.
func (s *Store) refuseNewDatabase(ctx context.Context, l *layout) error {
	d, err := s.survey(ctx, l)
	if err != nil {
		return err
	}
	if err := d.check(); err != nil && !d.isInUse() {
		return fmt.Errorf("making no new database: %w", err)
	}
	return nil
}

// deployment is the servers that writers go to: those of the cluster, or else those of the Store's addresses.
type deployment struct {
	isCluster, onCloud bool
	// addresses are those that answered, in order.
	addresses []string
	behind    map[string][]probedServer
}

func (s *Store) survey(ctx context.Context, l *layout) (d deployment, err error) {
	if d.onCloud, err = s.isOnCloud(ctx); err != nil {
		return d, err
	}
	addresses := s.settings.Addresses
	d.isCluster = l.Cluster != ""
	if d.isCluster {
		addresses = slices.Concat(l.Shards...)
	}
	if d.behind, err = s.serversBehind(ctx, addresses); err != nil {
		return d, err
	}
	d.addresses = slices.DeleteFunc(slices.Clone(addresses), func(address string) bool { return d.behind[address] == nil })
	return d, nil
}

func (d deployment) servers() (all []probedServer) {
	for _, address := range d.addresses {
		for _, server := range d.behind[address] {
			all = withServer(all, server)
		}
	}
	return all
}

// isInUse is false if migrating could start a second database beside the one that workers write to.
func (d deployment) isInUse() bool {
	hasPlans := func(server probedServer) bool { return server.PlansEngine != "" }
	if d.isCluster {
		return slices.ContainsFunc(d.servers(), hasPlans)
	}
	// Connections go to the first address that answers.
	return !slices.ContainsFunc(d.behind[d.addresses[0]], func(server probedServer) bool { return !hasPlans(server) })
}

const useACluster = `Give the address of one server, or set up a new database with "ibscope migrate --cluster"`

func (d deployment) check() error {
	all := d.servers()
	switch {
	case d.onCloud && d.isCluster:
		return &OwnWritesError{"the servers of ClickHouse Cloud share their tables, and are no shards or replicas", "Set up the database without --cluster"}
	case d.onCloud:
		return nil
	case slices.ContainsFunc(all, func(server probedServer) bool { return server.DatabaseEngine == "Replicated" }):
		return &OwnWritesError{
			"the database has the engine Replicated, which gives every server the tables, but not the rows",
			`Use a database with the engine Atomic, and "ibscope migrate --cluster" for replicas`,
		}
	case !d.isCluster && slices.ContainsFunc(all, func(server probedServer) bool { return strings.HasPrefix(server.PlansEngine, "Replicated") }):
		return &OwnWritesError{
			"the tables were made for a single server and are now replicated, so nothing waits for a replica to catch up",
			`Set up a new database with "ibscope migrate --cluster"`,
		}
	}
	for _, address := range d.addresses {
		servers := d.behind[address]
		switch {
		case len(servers) > 1 && d.isCluster:
			return &OwnWritesError{
				fmt.Sprintf("the cluster's server %s is a load balancer in front of %s", address, names(servers)),
				`Name each server itself in the cluster's definition, and run "ibscope migrate"`,
			}
		case len(servers) > 1:
			return &OwnWritesError{fmt.Sprintf("%s is a load balancer in front of %s, which do not share their rows", address, names(servers)), useACluster}
		}
	}
	if len(all) > 1 && !d.isCluster {
		return &OwnWritesError{fmt.Sprintf("%s are different servers, which do not share their rows", strings.Join(d.addresses, " and ")), useACluster}
	}
	return nil
}

func names(servers []probedServer) string {
	return strings.Join(slices.Sorted(slices.Values(project(servers, func(server *probedServer) string { return server.Name }))), " and ")
}
