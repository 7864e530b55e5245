package terminal

import (
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"
)

// isObeyed reports whether a terminal may act on a character, or reorder or break the text around it.
// Output for programs often ends on a terminal too, through cat, jq or a pager.
func isObeyed(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// SafeJSON writes such characters in JSON's strings as \u escapes, which decode to the same text.
// An encoder has escaped those below a space, so any that are left are the document's own line ends.
func SafeJSON(document string) string {
	var safe strings.Builder
	for _, r := range document {
		if r < ' ' || !isObeyed(r) {
			safe.WriteRune(r)
		} else {
			fmt.Fprintf(&safe, `\u%04x`, r)
		}
	}
	return safe.String()
}

// SafeBytes writes each byte of such a character as \xNN, as it does a byte that is no UTF-8.
// ClickHouse reads those back to the same bytes. The caller has escaped the backslashes.
func SafeBytes(text string) string {
	var safe strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if isObeyed(r) || r == utf8.RuneError && size == 1 {
			for i := range size {
				fmt.Fprintf(&safe, `\x%02x`, text[i])
			}
		} else {
			safe.WriteString(text[:size])
		}
		text = text[size:]
	}
	return safe.String()
}

// SafeJSONWriter applies SafeJSON to what is written. Each write must hold whole characters.
type SafeJSONWriter struct{ io.Writer }

func (w SafeJSONWriter) Write(document []byte) (int, error) {
	if _, err := io.WriteString(w.Writer, SafeJSON(string(document))); err != nil {
		return 0, err
	}
	return len(document), nil
}
