package schema

import (
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

//go:embed migrations/*.sql
var migrationFiles embed.FS

// DeduplicationWindow is how many parts each table remembers the tokens of.
const DeduplicationWindow = 20000

// Migration is one numbered change of the tables. Each of its statements is safe to repeat.
type Migration struct {
	Version uint32
	Name    string
	// OldestBinary is the lowest Version that a binary must know to work after this step.
	// An additive step keeps the previous one's, so that an upgrade can be rolled back.
	OldestBinary uint32
	Statements   []string
}

var (
	migrationName = regexp.MustCompile(`^(\d+)_(\w+)\.sql$`)
	oldestBinary  = regexp.MustCompile(`^-- oldest-binary: (\d+)\n`)
	databaseName  = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

// CheckDatabaseName says why name cannot name our database, or returns nil.
// A name that passes needs no quoting beyond backticks.
func CheckDatabaseName(name string) error {
	if !databaseName.MatchString(name) {
		return fmt.Errorf("database name %q: use letters, digits and '_', and start with a letter", name)
	}
	return nil
}

// Migrations returns every migration for a single server, in order. The last one also creates the views.
//
// Deprecated: A view can change with no new migration. Use Cluster.Migrations and Views.
func Migrations(database string) ([]Migration, error) {
	migrations, err := Cluster{}.Migrations(database, ServerState{})
	if err != nil {
		return nil, err
	}
	views, err := Views(database)
	last := &migrations[len(migrations)-1]
	for _, view := range views {
		last.Statements = append(last.Statements, view.Statement)
	}
	return migrations, err
}

// ServerState is what the statements of a migration depend on. Those for its zero value run on any server.
type ServerState struct {
	// Columns has the columns of each table that it has, or is nil if those are not known.
	// If they are, a step that would add nothing is left out.
	Columns map[string][]string
	// Engines has each of those tables' ENGINE clause, with its settings. A table that has a setting keeps its value.
	Engines map[string]string
	// HasStatistics is true if its ClickHouse knows StatisticsOff.
	HasStatistics bool
	// KeepDays is the retention that tables are created with. A class that it leaves out gets its default.
	KeepDays map[RetentionClass]uint32
}

// mayLack reports whether a table may lack what a step adds. One that is not there yet is created with it.
func (server ServerState) mayLack(s *step, table string) bool {
	columns, exists := server.Columns[table]
	if !exists {
		return server.Columns == nil
	}
	if setting, isSetting := s.setting(); isSetting {
		name, _, _ := strings.Cut(setting, " ")
		return strings.Contains(server.Engines[table], "MergeTree") && !strings.Contains(server.Engines[table], name)
	}
	added := s.addedColumns()
	// A step with no columns adds an index or a projection, and those are not known.
	return len(added) == 0 || slices.ContainsFunc(added, func(name string) bool { return !slices.Contains(columns, name) })
}

// complete adds to a table's definition what follows from its declaration.
func (server ServerState) complete(table Table, d *tableDefinition) {
	if table.Retention != KeepFixed {
		d.keys += "\n" + table.TTL(cmp.Or(server.KeepDays[table.Retention], defaultDays[table.Retention]))
	}
	if table.NoStatistics && server.HasStatistics {
		d.settings = append(d.settings, StatisticsOff)
	}
}

// Migrations returns every migration, in order, as a server of the cluster runs it.
func (c Cluster) Migrations(database string, server ServerState) ([]Migration, error) {
	files, err := readMigrations(migrationFiles, database)
	if err != nil {
		return nil, err
	}
	migrations := make([]Migration, len(files))
	for i, file := range files {
		migrations[i] = file.Migration
		for _, s := range file.steps {
			_, adds := s.addition()
			mayLack := !file.creates(s.table) && (server.mayLack(s, s.table) || server.mayLack(s, c.StoredIn(s.table)))
			if _, sets := s.setting(); (adds || sets) && !mayLack {
				continue
			}
			if table, _ := findTable(s.table); s.verb == createTable {
				server.complete(table, &s.definition)
			}
			migrations[i].Statements = append(migrations[i].Statements, c.write(*s)...)
		}
	}
	return migrations, c.Check()
}

type migrationFile struct {
	Migration
	steps []*step
}

// creates reports whether a table is new in this migration. It then has all additions from the start.
func (f migrationFile) creates(table string) bool {
	return slices.ContainsFunc(f.steps, func(s *step) bool { return s.verb == createTable && s.table == table })
}

func readMigrations(from fs.FS, database string) ([]migrationFile, error) {
	if err := CheckDatabaseName(database); err != nil {
		return nil, err
	}
	entries, err := fs.ReadDir(from, "migrations")
	if err != nil {
		return nil, err
	}
	fill := strings.NewReplacer("{db}", "`"+database+"`", "{deduplication_window}", strconv.Itoa(DeduplicationWindow))
	files := make([]migrationFile, len(entries))
	for i, entry := range entries {
		text, err := readText(from, "migrations/"+entry.Name())
		if err == nil {
			files[i], err = parseMigration(entry.Name(), i+1, fill.Replace(text))
		}
		if err != nil {
			return nil, fmt.Errorf("migrations/%s: %w", entry.Name(), err)
		}
	}
	createWithAdditions(files)
	return files, nil
}

func parseMigration(fileName string, number int, text string) (migrationFile, error) {
	name, header := migrationName.FindStringSubmatch(fileName), oldestBinary.FindStringSubmatch(text)
	if name == nil || header == nil || name[1] != fmt.Sprintf("%04d", number) {
		return migrationFile{}, fmt.Errorf(`needs a name like %04d_x.sql, and a first line like "-- oldest-binary: 1"`, number)
	}
	oldest, _ := strconv.ParseUint(header[1], 10, 32)
	file := migrationFile{Migration: Migration{Version: uint32(number), Name: name[2], OldestBinary: uint32(oldest)}}
	for statement := range strings.SplitSeq(strings.TrimSpace(text[len(header[0]):])+"\n", ";\n") {
		code := strings.TrimSpace(withoutComments(statement))
		if code == "" {
			continue
		}
		s, err := parseStep(strings.TrimSpace(statement))
		if err == nil && s.verb != createDatabase {
			err = checkDeclaration(s)
		}
		if err != nil {
			firstLine, _, _ := strings.Cut(code, "\n")
			return file, fmt.Errorf("at %q: %w", firstLine, err)
		}
		file.steps = append(file.steps, &s)
	}
	return file, nil
}

func checkDeclaration(s step) error {
	table, declared := findTable(s.table)
	switch {
	case !declared:
		return fmt.Errorf("table %s is not declared in tables.go", s.table)
	case defaultDays[table.Retention] == 0 && table.Retention != KeepFixed:
		return fmt.Errorf("table %s needs a retention class in tables.go", s.table)
	case table.Retention != KeepFixed && strings.Contains(s.definition.keys, "TTL "):
		return fmt.Errorf("leave out the TTL, which table %s gets from its retention class", s.table)
	}
	return nil
}

// readText returns a file as if it had no byte order mark and Unix line ends.
func readText(from fs.FS, path string) (string, error) {
	content, err := fs.ReadFile(from, path)
	return strings.NewReplacer("\ufeff", "", "\r\n", "\n").Replace(string(content)), err
}

// withoutComments drops the lines that hold only a comment.
func withoutComments(sql string) string {
	return strings.Join(slices.DeleteFunc(strings.SplitAfter(sql, "\n"), func(line string) bool {
		return strings.HasPrefix(strings.TrimSpace(line), "--")
	}), "")
}

// createWithAdditions has each table created with the columns, indexes, projections, keys and settings that later migrations add.
// Keeper refuses a new replica whose definition differs from the present one of the other replicas.
func createWithAdditions(files []migrationFile) {
	created := map[string]*tableDefinition{}
	for _, file := range files {
		for _, s := range file.steps {
			if s.verb == createTable {
				created[s.table] = &s.definition
				if like := created[s.definition.like]; like != nil {
					s.definition.columns, s.definition.like = like.columns, ""
				}
			}
			if setting, sets := s.setting(); sets && created[s.table] != nil {
				created[s.table].settings = append(created[s.table].settings, setting)
			}
			if addition, adds := s.addition(); adds && created[s.table] != nil {
				created[s.table].columns += ",\n    " + addition
				if s.sortingKey != "" {
					created[s.table].sortBy(s.sortingKey)
				}
			}
		}
	}
}
