package api

import (
	"bytes"
	"encoding/json"
)

// Encode gives a value that may hold a long message as a line of JSON. Unlike
// json.Marshal it does not escape markup, which would be six times as long.
func Encode(value any) ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return line.Bytes(), err
}
