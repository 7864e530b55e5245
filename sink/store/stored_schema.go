package store

import (
	"context"
	"errors"
	"slices"

	"github.com/ibscope/ibscope/schema"
)

// The ways in which a database and a binary can fail to fit.
var (
	ErrNeedsMigration = errors.New(`the database is not set up for this version; run "ibscope migrate"`)
	ErrSchemaTooNew   = errors.New("the database was migrated for a newer ibscope, and no longer supports this one")
)

// storedSchema is what one server has, beside what this binary would give it.
type storedSchema struct {
	// version is the last migration that the server has, and ourVersion the last that this binary has.
	version, ourVersion int
	// objects are the tables and views that the user may see, by name.
	objects  map[string]storedObject
	ourViews []schema.View
}

type storedObject struct {
	Name    string `ch:"name"`
	Engine  string `ch:"engine_full"`
	Comment string `ch:"comment"`
}

type schemaVersion struct {
	Version      uint32 `ch:"version"`
	OldestBinary uint32 `ch:"oldest_binary"`
}

// readSchema takes a database that does not exist for an empty one.
func (s *Store) readSchema(ctx context.Context) (storedSchema, error) {
	migrations, migrationsErr := schema.Cluster{}.Migrations(s.Database(), schema.ServerState{})
	views, viewsErr := schema.Views(s.Database())
	stored := storedSchema{ourVersion: len(migrations), ourViews: views, objects: map[string]storedObject{}}
	if err := errors.Join(migrationsErr, viewsErr); err != nil {
		return stored, err
	}
	objects, err := Select[storedObject](ctx, s, "SELECT name, engine_full, comment FROM system.tables WHERE database = currentDatabase()", nil)
	for _, object := range objects {
		stored.objects[object.Name] = object
	}
	var versions []schemaVersion
	if err == nil {
		versions, err = Select[schemaVersion](ctx, s, sql("schema_version"), nil)
	}
	switch {
	case isMissing(err):
		return stored, nil
	case err != nil:
		return stored, err
	case int(versions[0].OldestBinary) > stored.ourVersion:
		return stored, ErrSchemaTooNew
	}
	stored.version = int(versions[0].Version)
	return stored, nil
}

func (stored storedSchema) stampOf(view schema.View) schema.ViewStamp {
	return schema.ViewStampIn(stored.objects[view.Name].Comment)
}

// isNewer reports whether a later ibscope wrote the stored view. The last migration decides that,
// and between binaries with the same migrations, the view's revision does.
func (stored storedSchema) isNewer(view schema.View) bool {
	if stored.version != stored.ourVersion {
		return stored.version > stored.ourVersion
	}
	return stored.stampOf(view).Revision > view.Stamp.Revision
}

func (stored storedSchema) viewsToReplace() []schema.View {
	return slices.DeleteFunc(slices.Clone(stored.ourViews), func(view schema.View) bool {
		return stored.stampOf(view) == view.Stamp || stored.isNewer(view)
	})
}

// CheckSchema returns nil if this binary can work with the database.
func (s *Store) CheckSchema(ctx context.Context) error {
	stored, err := s.readSchema(ctx)
	// A view that the user may not see, or that a site has replaced with its own, has no stamp and stops nothing.
	isOlder := func(view schema.View) bool {
		revision := stored.stampOf(view).Revision
		return revision > 0 && revision < view.Stamp.Revision
	}
	if err == nil && (stored.version < stored.ourVersion || slices.ContainsFunc(stored.viewsToReplace(), isOlder)) {
		return ErrNeedsMigration
	}
	return err
}

// SchemaDifferences is how the server that a Store talks to differs from what this binary declares.
type SchemaDifferences struct {
	MissingTables, MissingViews []string
	// Migrate replaces the ChangedViews. It keeps the NewerViews, which a later ibscope wrote.
	ChangedViews, NewerViews []string
}

// CompareSchema counts as missing whatever the user has no grant on.
func (s *Store) CompareSchema(ctx context.Context) (d SchemaDifferences, err error) {
	stored, err := s.readSchema(ctx)
	if err != nil {
		return d, err
	}
	l, err := s.readLayout(ctx)
	if err != nil && !isMissing(err) {
		return d, err
	}
	has := func(name string) bool { return stored.objects[name].Name != "" }
	for _, table := range schema.Tables() {
		for _, name := range slices.Compact([]string{table.Name, l.cluster().StoredIn(table.Name)}) {
			if !has(name) {
				d.MissingTables = append(d.MissingTables, name)
			}
		}
	}
	for _, view := range stored.ourViews {
		switch {
		case !has(view.Name):
			d.MissingViews = append(d.MissingViews, view.Name)
		case stored.stampOf(view) == view.Stamp:
		case stored.isNewer(view):
			d.NewerViews = append(d.NewerViews, view.Name)
		default:
			d.ChangedViews = append(d.ChangedViews, view.Name)
		}
	}
	return d, nil
}
