package config

import (
	"fmt"
	"regexp"
	"strings"
)

// ExpandHeaders replaces each ${NAME} in the values. It fails on a variable that is not set.
func ExpandHeaders(headers map[string]string, getenv func(string) string) (expanded map[string]string, err error) {
	if len(headers) == 0 {
		return nil, nil
	}
	variable, expanded := regexp.MustCompile(`\$\{\w+\}`), map[string]string{}
	for header, value := range headers {
		expanded[header] = variable.ReplaceAllStringFunc(value, func(reference string) string {
			name := strings.Trim(reference, "${}")
			value := strings.TrimSpace(getenv(name))
			if value == "" {
				err = fmt.Errorf("its header %s needs the variable %s: set it", header, name)
			}
			return value
		})
	}
	return expanded, err
}
