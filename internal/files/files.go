// Package files opens what a user names on the command line.
package files

import (
	"io"
	"os"
)

// ReadOptional reads a file, or standard input for "-". An empty path gives the zero value.
func ReadOptional[T any](path string, read func(name string, r io.Reader) (T, error)) (value T, err error) {
	switch path {
	case "":
		return value, nil
	case "-":
		return read("standard input", os.Stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return value, err
	}
	defer file.Close()
	return read(path, file)
}
