package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
)

// probesPerAddress is how many connections look behind one address. A balancer that picks one of two
// servers at random sends them all to the same one time in 32,768.
const probesPerAddress = 16

// probedServer is what one connection found.
type probedServer struct {
	// Name and ID together tell it from any other server that runs at the same time.
	Name           string `ch:"name"`
	ID             string `ch:"id"`
	DatabaseEngine string `ch:"database_engine"`
	// PlansEngine is that of batch_plans, or empty if the server has none that the user may see.
	PlansEngine string `ch:"plans_engine"`
}

func (p probedServer) is(other probedServer) bool { return p.Name == other.Name && p.ID == other.ID }

// probe is one connection, and the server that answers on it.
type probe struct {
	address string
	store   *Store
	server  *probedServer
	failure error
}

// ask leaves server nil if there is no answer, or if another server answers than did before.
func (p *probe) ask(ctx context.Context, database string) {
	rows, err := Select[probedServer](ctx, p.store, sql("server"), Params{"database": database})
	p.failure = err
	if err != nil || p.server != nil && !p.server.is(rows[0]) {
		p.server = nil
		return
	}
	p.server = &rows[0]
}

// serversBehind returns the different servers that each address leads to. It has none for an address that does not
// answer, and fails if no address does.
func (s *Store) serversBehind(ctx context.Context, addresses []string) (map[string][]probedServer, error) {
	var probes []*probe
	for _, address := range slices.Repeat(addresses, probesPerAddress) {
		one := Store{settings: s.settings}
		one.settings.Addresses = []string{address}
		server, err := one.withoutDatabase()
		if err != nil {
			return nil, err
		}
		defer server.Close()
		probes = append(probes, &probe{address: address, store: server})
	}
	// A server that moves to another host meanwhile answers under two names, but not under both in both rounds.
	for range 2 {
		var asking sync.WaitGroup
		for _, p := range probes {
			asking.Go(func() { p.ask(ctx, s.Database()) })
		}
		asking.Wait()
		failure := cmp.Or(probes[0].failure, errors.New("it changed meanwhile; try again"))
		probes = slices.DeleteFunc(probes, func(p *probe) bool { return p.server == nil })
		if len(probes) == 0 {
			return nil, fmt.Errorf("asking which server is behind %s: %w", addresses[0], failure)
		}
	}
	found := map[string][]probedServer{}
	for _, p := range probes {
		found[p.address] = withServer(found[p.address], *p.server)
	}
	return found, ctx.Err()
}

func withServer(servers []probedServer, server probedServer) []probedServer {
	if slices.ContainsFunc(servers, server.is) {
		return servers
	}
	return append(servers, server)
}
