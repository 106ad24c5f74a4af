package config

import (
	"fmt"
	"maps"
	"regexp"
	"strings"
	"sync"
)

var headerVariable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{\w+\}`) })

// ExpandHeaders replaces each ${NAME} in the values. It fails on a variable that is not set.
func ExpandHeaders(headers map[string]string, getenv func(string) string) (expanded map[string]string, err error) {
	if len(headers) == 0 {
		return nil, nil
	}
	expanded = map[string]string{}
	for header, value := range headers {
		expanded[header] = headerVariable().ReplaceAllStringFunc(value, func(reference string) string {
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

// HeaderVariables names the variables that the headers of agents and MCP servers refer to.
func (c *Config) HeaderVariables() (names []string) {
	add := func(headers map[string]string) {
		for _, value := range headers {
			for _, reference := range headerVariable().FindAllString(value, -1) {
				names = append(names, strings.Trim(reference, "${}"))
			}
		}
	}
	for _, agent := range c.Agents {
		add(agent.Headers)
	}
	for _, server := range c.MCPServers {
		add(server.Headers)
	}
	return names
}

// Values returns, by name, all that may be a credential in the entry: its variables and its headers.
func (a Agent) Values() map[string]string {
	values := headerValues(a.Headers)
	maps.Copy(values, a.Env)
	return values
}

// headerValues returns the headers that hold no ${NAME}, each named as a variable would be.
func headerValues(headers map[string]string) map[string]string {
	values := map[string]string{}
	for name, value := range headers {
		if headerVariable().MatchString(value) {
			continue
		}
		if name = strings.ToUpper(strings.ReplaceAll(name, "-", "_")); strings.HasSuffix(name, "AUTHORIZATION") {
			name, value = name+"_TOKEN", value[strings.LastIndex(value, " ")+1:]
		}
		values[name] = value
	}
	return values
}
