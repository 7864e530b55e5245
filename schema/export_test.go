package schema

import (
	"io/fs"
	"slices"
)

// ViewsFrom is Views with other files than the built-in ones.
func ViewsFrom(files fs.FS, database string) ([]View, error) {
	views, err := readViews(files)
	return inDatabase(views, database), err
}

// ViewsWithout is ViewsFrom with the rule in one file left out.
func ViewsWithout(ruleFile string, files fs.FS, database string) ([]View, error) {
	rules, err := readRules(files)
	if err != nil {
		return nil, err
	}
	views, err := assembleViews(files, slices.DeleteFunc(rules, func(r rule) bool { return r.file == ruleFile }))
	return inDatabase(views, database), err
}

// StatementsFrom returns what a cluster runs for other migrations than the built-in ones.
func StatementsFrom(files fs.FS, cluster Cluster) (statements []string, err error) {
	migrations, err := readMigrations(files, "db")
	for _, migration := range migrations {
		for _, s := range migration.steps {
			statements = append(statements, cluster.write(*s)...)
		}
	}
	return statements, err
}
