package sql

import (
	"fmt"
	"slices"
	"strings"
)

// clauses are what a query asks of its client. The server accepts them in silence, and leaves them to it.
type clauses struct {
	// warnings name each clause that is ignored, and what to use instead.
	warnings []string
	// zone is the query's session_timezone, if it sets one. An empty one is the server's.
	zone *string
}

var formatAdvice = "use --format, with one of " + strings.Join(FormatNames, ", ")

func readClauses(query string) (c clauses) {
	t := tokenize(query)
	switch first := t.at(0); {
	case first.is("SET"):
		c.warn("SET lasts only for this statement; end the query that needs it with SETTINGS name = value")
		return c
	case first.is("USE"):
		c.warn("USE lasts only for this statement; write database.table, or give --clickhouse-database")
		return c
	case first.is("INSERT", "CREATE", "ALTER"):
		return c // These have no result, and their formats and settings are the server's business.
	}
	// For each open bracket, this says whether it is within a SELECT, rather than around one.
	var brackets []bool
	for i, current := range t {
		switch {
		case current.is("("):
			brackets = append(brackets, i > 0 && !t[i-1].is("(", "UNION", "ALL", "DISTINCT", "INTERSECT", "EXCEPT"))
		case current.is(")") && len(brackets) > 0:
			brackets = brackets[:len(brackets)-1]
		case len(brackets) == 0 && t.isFormatClause(i):
			c.warn(fmt.Sprintf("FORMAT %s is ignored; %s", t[i+1].text, formatAdvice))
		case current.is("INTO") && t.at(i+1).is("OUTFILE") && t.at(i+2).kind == literal:
			c.warn("INTO OUTFILE is ignored, and no file is written; redirect the output, as in --format csv > FILE")
		case t.isTotalsClause(i):
			c.warn("WITH TOTALS is ignored; use WITH ROLLUP, which gives the totals as a row")
		case current.is("SETTINGS"):
			isOutermost := !slices.Contains(brackets, true) && !slices.ContainsFunc(t[i:], func(later token) bool { return later.is("SELECT") })
			c.readSettings(t[i+1:], isOutermost)
		}
	}
	return c
}

func (c *clauses) warn(message string) {
	if !slices.Contains(c.warnings, message) {
		c.warnings = append(c.warnings, message)
	}
}

// isFormatClause tells the clause from a column, a table or an alias that is called format.
func (t tokens) isFormatClause(i int) bool {
	before, name, after := t.at(i-1), t.at(i+1), t.at(i+2)
	if !t[i].is("FORMAT") || name.kind != word && name.kind != quotedName || after.kind != edge && !after.is("SETTINGS") {
		return false
	}
	wantsName := before.kind == sign && !before.is(")", "]", "}", "*") ||
		before.is("SELECT", "DISTINCT", "FROM", "JOIN", "AS", "BY", "WHERE", "HAVING", "ON", "AND", "OR", "NOT")
	// The server itself obeys FORMAT Null.
	return !wantsName && !name.is("NULL", "ASC", "DESC", "ASCENDING", "DESCENDING", "END", "FINAL")
}

// isTotalsClause tells the clause from a WITH that defines or uses something called totals.
func (t tokens) isTotalsClause(i int) bool {
	after := t.at(i + 2)
	return t[i].is("WITH") && t.at(i+1).is("TOTALS") && (after.kind == edge || after.is(")") || after.kind == word && !after.is("AS"))
}

// readSettings takes what follows the word SETTINGS. That may have been a name, and then no setting follows.
func (c *clauses) readSettings(t tokens, isOutermost bool) {
	for i := 0; t.at(i).kind == word || t.at(i).kind == quotedName; i++ {
		name, value := t[i].text, token{word, "1"} // A name alone turns a setting on.
		i++
		if t.at(i).is("=") {
			i++
			if t.at(i).is("-", "+") {
				i++
			}
			value = t.at(i)
			for i++; t.at(i).is("."); { // A number's fraction follows.
				i += 2
			}
		}
		c.readSetting(name, value, isOutermost)
		if !t.at(i).is(",") {
			return
		}
	}
}

func (c *clauses) readSetting(name string, value token, isOutermost bool) {
	switch {
	case name == "extremes" && !slices.Contains([]string{"0", "false", "default"}, strings.ToLower(value.text)):
		c.warn("the setting extremes is ignored; select min() and max()")
	case name == "session_timezone" && !isOutermost:
		c.warn("session_timezone is ignored in a subquery, and before a UNION; put it at the end of the whole query")
	case name == "session_timezone" && value.kind == literal && c.zone == nil:
		c.zone = &value.text
	case strings.HasPrefix(name, "output_format_") || strings.HasSuffix(name, "_output_format") || strings.HasPrefix(name, "format_csv_") || strings.HasPrefix(name, "format_tsv_"):
		c.warn(fmt.Sprintf("the setting %s does not change how the result is written; %s, or convert the value in the query", name, formatAdvice))
	}
}
