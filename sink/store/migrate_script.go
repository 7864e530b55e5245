package store

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ibscope/ibscope/schema"
)

// MigrationScript returns the SQL that sets up or upgrades a server, or each one of a cluster. It runs on
// every supported version of ClickHouse, so what only some of them have is in a comment.
func MigrationScript(database string, cluster schema.Cluster, retention Retention) (string, error) {
	migrations, migrationsErr := cluster.Migrations(database, schema.ServerState{KeepDays: retention.byClass()})
	views, viewsErr := schema.Views(database)
	if migrationsErr != nil || viewsErr != nil {
		return "", cmp.Or(migrationsErr, viewsErr)
	}
	all := migrationStatements(database, migrations, viewStatements(views))
	all = slices.Insert(all, slices.Index(all, views[0].Statement), keepNewerViews(database, len(migrations), views))
	settings, ttls := retention.statements(database, cluster, nil)
	all = slices.Concat(all, settings, ttls)
	if cluster.Name != "" {
		shards := strings.NewReplacer("@cluster", "'"+cluster.Name+"'", "@tls", "false").Replace(sql("cluster"))
		all = append(all, strings.NewReplacer("{database}", database, "{cluster}", cluster.Name, "{replicated}", fmt.Sprint(cluster.Replicated), "{shards}", shards).
			Replace(strings.TrimSpace(sql("record_layout"))))
	}
	optional := fmt.Sprintf("-- On ClickHouse %s or later, also run each of these afterwards. They make merges cheaper.\n--   %s\n\n",
		firstWithStatistics, strings.Join(turnStatisticsOff(database, cluster, func(string) bool { return true }), "\n--   "))
	if cluster.Name != "" && cluster.Replicated {
		optional += strings.ReplaceAll(sql("new_replica_note"), "{database}", database) + "\n"
	}
	return optional + strings.Join(all, ";\n\n") + ";\n", nil
}

// keepNewerViews returns a statement that fails where storedSchema.isNewer would keep a view.
func keepNewerViews(database string, version int, views []schema.View) string {
	revisions := project(views, func(v *schema.View) string { return fmt.Sprintf("'%s', %d", v.Name, v.Stamp.Revision) })
	return strings.NewReplacer("{database}", database, "{version}", fmt.Sprint(version), "{revisions}", strings.Join(revisions, ", ")).
		Replace(strings.TrimSpace(sql("keep_newer_views")))
}
