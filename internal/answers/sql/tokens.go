package sql

import (
	"regexp"
	"slices"
	"strings"
)

type tokenKind int

const (
	// edge stands before the first token and after the last.
	edge tokenKind = iota
	word
	quotedName
	literal
	sign
)

// token is a piece of a query. The text of a quotedName or a literal is without its quotes.
type token struct {
	kind tokenKind
	text string
}

// is reports whether the token is one of these keywords, given in capitals, or signs.
func (t token) is(texts ...string) bool {
	return (t.kind == word || t.kind == sign) && slices.Contains(texts, strings.ToUpper(t.text))
}

type tokens []token

func (t tokens) at(i int) token {
	if i < 0 || i >= len(t) {
		return token{}
	}
	return t[i]
}

// The forms of ClickHouse's syntax. It takes a word processor's quotes too.
var (
	blank       = regexp.MustCompile(`^(?:[\s\p{Z}]+|(?:--|//|#[ !]).*)`)
	heredocMark = regexp.MustCompile(`^\$\w*\$`)
	tokenForms  = []struct {
		kind    tokenKind
		pattern *regexp.Regexp
	}{
		{word, regexp.MustCompile(`^([\w$]+)`)},
		{literal, regexp.MustCompile(`(?s)^(?:'((?:[^'\\]|\\.|'')*)'|‘(.*?)’)`)},
		{quotedName, regexp.MustCompile(`(?s)^(?:"((?:[^"\\]|\\.|"")*)"|“(.*?)”|` + "`((?:[^`\\\\]|\\\\.|``)*)`)")},
		{sign, regexp.MustCompile(`^(.)`)},
	}
)

// tokenize leaves out comments and semicolons. It refuses nothing, since the server judges the query.
func tokenize(query string) (all tokens) {
	for query != "" {
		if skipped := max(len(blank.FindString(query)), blockCommentLength(query)); skipped > 0 {
			query = query[skipped:]
			continue
		}
		var next token
		next, query = cutToken(query)
		if !next.is(";") {
			all = append(all, next)
		}
	}
	return all
}

// blockCommentLength is 0 unless the query starts with such a comment. They nest.
func blockCommentLength(query string) int {
	if !strings.HasPrefix(query, "/*") {
		return 0
	}
	for i, depth := 0, 0; i+1 < len(query); i++ {
		switch query[i : i+2] {
		case "/*":
			i, depth = i+1, depth+1
		case "*/":
			i, depth = i+1, depth-1
			if depth == 0 {
				return i + 1
			}
		}
	}
	return len(query)
}

func cutToken(query string) (first token, rest string) {
	if mark := heredocMark.FindString(query); mark != "" {
		if text, rest, closed := strings.Cut(query[len(mark):], mark); closed {
			return token{literal, text}, rest
		}
	}
	for _, form := range tokenForms {
		if match := form.pattern.FindStringSubmatch(query); match != nil {
			return token{form.kind, strings.Join(match[1:], "")}, query[len(match[0]):]
		}
	}
	return token{}, ""
}
