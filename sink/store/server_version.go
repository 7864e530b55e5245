package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// release is a version of ClickHouse, such as 25.8.
type release struct{ major, minor uint64 }

var (
	// oldestSupported is the oldest ClickHouse that the schema and the queries are tested on.
	oldestSupported = release{25, 8}
	// firstWithStatistics is the first that knows schema.StatisticsOff.
	firstWithStatistics = release{25, 10}
	// firstWithDeduplicateInsert is the first that knows the setting deduplicate_insert.
	firstWithDeduplicateInsert = release{26, 2}
)

func (r release) String() string { return fmt.Sprintf("%d.%d", r.major, r.minor) }

func (r release) isNewerThan(server *driver.ServerVersion) bool {
	return r.major > server.Version.Major || r.major == server.Version.Major && r.minor > server.Version.Minor
}

// CheckServerVersions returns an error that names each server whose ClickHouse is too old, among the
// Store's addresses and its cluster. It passes over a server that does not answer, which any query will report.
func (s *Store) CheckServerVersions(ctx context.Context) error {
	if err := s.checkVersions(s.settings.Addresses); err != nil {
		return err
	}
	l, _ := s.readLayout(ctx)
	return s.checkVersions(slices.Concat(l.Shards...))
}

func (s *Store) checkVersions(addresses []string) error {
	var tooOld []error
	for _, address := range addresses {
		settings := s.settings
		settings.Addresses, settings.Database = []string{address}, ""
		conn, err := settings.Open()
		if err != nil {
			return err
		}
		server, err := conn.ServerVersion()
		conn.Close()
		if err != nil {
			continue
		}
		if oldestSupported.isNewerThan(server) {
			tooOld = append(tooOld, fmt.Errorf("%s runs ClickHouse %d.%d, and ibscope needs %s or later", address, server.Version.Major, server.Version.Minor, oldestSupported))
		}
	}
	return errors.Join(tooOld...)
}
