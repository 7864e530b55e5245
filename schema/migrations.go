package schema

import (
	"embed"
	"fmt"
	"io/fs"
	"regexp"
	"strconv"
	"strings"
)

//go:embed migrations/*.sql
var migrationFiles embed.FS

// DeduplicationWindow is how many parts each table remembers the tokens of.
const DeduplicationWindow = 20000

// Migration is one numbered step of the schema. Each of its statements is safe to repeat.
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

// Migrations returns every migration, in order, written for the named database.
func Migrations(database string) ([]Migration, error) {
	if err := CheckDatabaseName(database); err != nil {
		return nil, err
	}
	files, err := fs.ReadDir(migrationFiles, "migrations")
	if err != nil {
		return nil, err
	}
	fill := strings.NewReplacer(
		"{db}", "`"+database+"`",
		"{deduplication_window}", strconv.Itoa(DeduplicationWindow),
	)
	migrations := make([]Migration, 0, len(files))
	for _, file := range files {
		text, err := migrationFiles.ReadFile("migrations/" + file.Name())
		if err != nil {
			return nil, err
		}
		migration, err := parseMigration(file.Name(), fill.Replace(string(text)))
		if err != nil {
			return nil, err
		}
		migrations = append(migrations, migration)
	}
	return migrations, nil
}

func parseMigration(file, text string) (Migration, error) {
	name, header := migrationName.FindStringSubmatch(file), oldestBinary.FindStringSubmatch(text)
	if name == nil || header == nil {
		return Migration{}, fmt.Errorf("migration %s: needs a name like 0001_x.sql and an oldest-binary line", file)
	}
	version, _ := strconv.ParseUint(name[1], 10, 32)
	oldest, _ := strconv.ParseUint(header[1], 10, 32)
	migration := Migration{Version: uint32(version), Name: name[2], OldestBinary: uint32(oldest)}
	for statement := range strings.SplitSeq(text[len(header[0]):], ";\n") {
		if statement = strings.TrimSpace(statement); statement != "" {
			migration.Statements = append(migration.Statements, forEachPeriod(statement)...)
		}
	}
	return migration, nil
}

// forEachPeriod writes a statement that has {period} in it once for minutes and once for hours.
func forEachPeriod(statement string) []string {
	if !strings.Contains(statement, "{period}") {
		return []string{statement}
	}
	return []string{
		strings.NewReplacer("{period}", "minute", "{a_period}", "a minute", "{period_suffix}", "", "{period_ms}", "60000").Replace(statement),
		strings.NewReplacer("{period}", "hour", "{a_period}", "an hour", "{period_suffix}", "_hourly", "{period_ms}", "3600000").Replace(statement),
	}
}
