package notices

import (
	"encoding/json"
	"fmt"
)

// Encode returns notices as they are stored.
func Encode(notices []Notice) (stored []string) {
	for _, n := range notices {
		text, _ := json.Marshal(n) // A Notice has nothing that could fail to encode.
		stored = append(stored, string(text))
	}
	return stored
}

// Decode undoes Encode.
func Decode(stored []string) ([]Notice, error) {
	notices := make([]Notice, len(stored))
	for i, text := range stored {
		if err := json.Unmarshal([]byte(text), &notices[i]); err != nil {
			return nil, fmt.Errorf("reading a stored notice: %w", err)
		}
	}
	return notices, nil
}
