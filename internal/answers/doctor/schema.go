package doctor

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

// checkSchema reports whether the database is one that the other checks can ask.
func (e *examination) checkSchema(ctx context.Context) bool {
	const check = "clickhouse"
	if e.failed(check, e.Store.CheckServerVersions(ctx), "Upgrade ClickHouse") {
		return false
	}
	err := e.Store.CheckSchema(ctx)
	remedy := "Check --clickhouse, the user, password and TLS settings, and that the server is up"
	if e.Disk != nil {
		remedy = "Read stack.log in the data folder. To restart its servers, stop every command that uses them"
	}
	// A load balancer can be why a server seems not to be migrated.
	if err == nil || errors.Is(err, store.ErrNeedsMigration) {
		e.checkOwnWrites(ctx)
	}
	if errors.Is(err, store.ErrNeedsMigration) || errors.Is(err, store.ErrSchemaTooNew) {
		remedy = "Check --clickhouse-database, and bring the binary and the schema to the same version"
	}
	if e.failed(check, err, remedy) {
		return false
	}
	differences, err := e.Store.CompareSchema(ctx)
	// The check that reads an optional table, or one of the findings loop's, says so if it cannot.
	differences.MissingTables = slices.DeleteFunc(differences.MissingTables, func(name string) bool {
		return isOptional(name) || slices.Contains(tablesOf(schema.RoleFindings), strings.TrimSuffix(name, schema.LocalSuffix))
	})
	switch orGrant := ". If they are there, GRANT " + readAll[0].On(e.Store.Database()); {
	case e.failed(check, err, queryRemedy):
		return false
	case len(differences.MissingTables) > 0:
		e.note(check, Failure, "this user sees no table "+strings.Join(differences.MissingTables, ", "),
			`Restore them from a backup, or create them empty with their statements in "ibscope migrate --print"`+orGrant)
		return false
	case len(differences.MissingViews) > 0:
		e.note(check, Failure, "this user sees no view "+strings.Join(differences.MissingViews, ", "), `Run "ibscope migrate"`+orGrant)
		return false
	case len(differences.ChangedViews) > 0:
		e.note(check, Warning, "these views are not as this binary defines them: "+strings.Join(differences.ChangedViews, ", "),
			`Run "ibscope migrate", which replaces them. Give a view of your own another name`)
	default:
		e.note(check, OK, "the schema fits this binary", "")
	}
	return true
}
