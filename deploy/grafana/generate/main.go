// Command generate writes the dashboards and the alert rules into the folder above it.
package main

//go:generate go run .

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

func main() {
	files, err := generate()
	for name, text := range files {
		if err == nil {
			err = os.WriteFile(filepath.Join("..", name), text, 0o644)
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// generate returns each file's text by its path.
func generate() (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, p := range pages() {
		built, err := p.dashboard().Build()
		if err != nil {
			return nil, err
		}
		for i, one := range built.Panels {
			one.Panel.Id = new(uint32(i + 1))
		}
		if files["dashboards/"+p.name+".json"], err = indented(built); err != nil {
			return nil, err
		}
	}
	rules, err := alerts()
	if err == nil {
		files["provisioning/alerting/ibscope.json"], err = indented(rules)
	}
	return files, err
}

// indented keeps SQL's < and > readable.
func indented[T any](value T) ([]byte, error) {
	text, err := json.MarshalIndent(value, "", "  ")
	for escaped, plain := range map[string]string{`\u003c`: "<", `\u003e`: ">", `\u0026`: "&"} {
		text = bytes.ReplaceAll(text, []byte(escaped), []byte(plain))
	}
	return append(text, '\n'), err
}
