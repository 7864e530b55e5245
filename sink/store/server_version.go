package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// The oldest ClickHouse that the schema and the queries are tested on.
const oldestMajor, oldestMinor = 25, 8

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
		if v := server.Version; v.Major < oldestMajor || v.Major == oldestMajor && v.Minor < oldestMinor {
			tooOld = append(tooOld, fmt.Errorf("%s runs ClickHouse %d.%d, and ibscope needs %d.%d or later", address, v.Major, v.Minor, oldestMajor, oldestMinor))
		}
	}
	return errors.Join(tooOld...)
}
