package store

import (
	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/ibscope/ibscope/enrich/topology"
)

// PortOf returns a port as a view's row names it.
func PortOf(guid string, number uint8) topology.Port {
	node, _ := topology.ParseGUID(guid)
	return topology.Port{Node: node, Number: number}
}

// PortSet is the parameter for "(guid, port) IN (@name)".
func PortSet(ports []topology.Port) []clickhouse.GroupSet {
	return project(ports, func(p *topology.Port) clickhouse.GroupSet {
		return clickhouse.GroupSet{Value: []any{p.Node.String(), p.Number}}
	})
}
