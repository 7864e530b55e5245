package topology

import (
	"strconv"
	"strings"
)

// cursor reads a line from left to right. Blanks between tokens are optional, because terminal
// captures lose tabs. After a token is missed, failed stays set, so callers check once.
type cursor struct {
	rest   string
	failed bool
}

func (c *cursor) skipBlanks() {
	for c.rest != "" && (c.rest[0] == ' ' || c.rest[0] == '\t') {
		c.rest = c.rest[1:]
	}
}

// accept consumes token if it comes next, in any letter case.
func (c *cursor) accept(token string) bool {
	c.skipBlanks()
	if !hasPrefixFold(c.rest, token) {
		return false
	}
	c.rest = c.rest[len(token):]
	return true
}

func (c *cursor) expect(token string) {
	c.failed = !c.accept(token) || c.failed
}

// until consumes text up to and including end, and returns what stood before end.
func (c *cursor) until(end string) string {
	text, rest, found := strings.Cut(c.rest, end)
	c.rest, c.failed = rest, c.failed || !found
	return text
}

func (c *cursor) word() string {
	c.skipBlanks()
	end := strings.IndexAny(c.rest, " \t")
	if end < 0 {
		end = len(c.rest)
	}
	word := c.rest[:end]
	c.rest = c.rest[end:]
	return word
}

func (c *cursor) number(base, bits int) uint64 {
	c.skipBlanks()
	end := 0
	for end < len(c.rest) && isDigit(c.rest[end], base) {
		end++
	}
	value, err := strconv.ParseUint(c.rest[:end], base, bits)
	c.rest, c.failed = c.rest[end:], c.failed || err != nil
	return value
}

func (c *cursor) uint8() uint8   { return uint8(c.number(10, 8)) }
func (c *cursor) uint16() uint16 { return uint16(c.number(10, 16)) }

func (c *cursor) guid() GUID {
	c.accept("0x")
	return GUID(c.number(16, 64))
}

// quoted consumes a description. It runs to the line's last quote, since the tools escape none.
func (c *cursor) quoted(quote string) string {
	c.expect(quote)
	end := strings.LastIndex(c.rest, quote)
	if end < 0 {
		c.failed = true
		return ""
	}
	text := c.rest[:end]
	c.rest = c.rest[end+1:]
	return strings.TrimSpace(text)
}

func isDigit(c byte, base int) bool {
	return c >= '0' && c <= '9' || base == 16 && c|0x20 >= 'a' && c|0x20 <= 'f'
}

func hasPrefixFold(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}
