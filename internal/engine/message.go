package engine

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"legate/internal/answer"
	"legate/internal/api"
	"legate/internal/config"
	"legate/internal/driver"
	"legate/internal/policy"
	"legate/internal/proc"
	"legate/internal/store"
)

// Message is what a caller gives a turn, checked.
type Message struct {
	Input  driver.Input
	Schema *answer.Schema
	// TurnTimeout, unless zero, replaces the child's for this turn.
	TurnTimeout time.Duration
	// CheckOnly runs the child's check once, and gives its agent nothing.
	CheckOnly bool
	// Config and Env are as the turn's request found them.
	Config  *config.Config
	Env     []string
	Secrets policy.Secrets

	// check and move are as in store.Terms, and request is the request's key with its caller; see once.
	check   *store.CheckRule
	move    *store.Choice
	request string
}

func newMessage(text string, attached []api.Attachment, terms store.Terms) (m Message, err error) {
	size := len(text)
	for _, file := range attached {
		size += len(file.Data)
	}
	switch {
	case strings.TrimSpace(text) == "":
		return m, api.Errorf(api.InvalidInput, "the message is empty: say what the child should do")
	case size > api.MaxMessage:
		return m, api.Errorf(api.LimitExceeded, "the message and its files hold %d MiB, over the limit of %d: save them in the child's folder and name the paths",
			size>>20, api.MaxMessage>>20)
	case terms.Timeout < 0:
		return m, api.Errorf(api.InvalidInput, "the timeout %v is negative: give one such as 10m", time.Duration(terms.Timeout))
	}
	var whole strings.Builder
	whole.WriteString(text)
	var images []api.Attachment
	for _, file := range attached {
		if file.MediaType != "" {
			images = append(images, file)
		} else {
			fmt.Fprintf(&whole, "\n\n<file name=%q>\n%s\n</file>", file.Name, file.Data)
		}
	}
	return messageOf(driver.Input{Text: whole.String(), Images: images}, terms)
}

// messageOf is newMessage for an input that was accepted before.
func messageOf(input driver.Input, terms store.Terms) (m Message, err error) {
	m = Message{Input: input, TurnTimeout: time.Duration(terms.Timeout), check: terms.Check, move: terms.Move}
	if len(terms.Schema) > 0 && string(terms.Schema) != "null" {
		m.Input.Schema = terms.Schema
	}
	if m.Input.Schema != nil {
		m.Schema, err = answer.Compile(m.Input.Schema)
	}
	return m, err
}

func (m *Message) terms() store.Terms {
	return store.Terms{Schema: m.Input.Schema, Timeout: api.Duration(m.TurnTimeout), Check: m.check, Move: m.move}
}

// runIn sets the config and environment that the turn runs with.
func (m *Message) runIn(cfg *config.Config, env []string) {
	m.Config, m.Env = cfg, env
	m.Secrets = policy.FindSecrets(m.variables(), cfg.KeyVariables())
}

// redactError returns a refusal that quotes none of the secrets.
func (m *Message) redactError(err error) error {
	failure := *api.AsError(err, api.Internal)
	failure.Message = m.Secrets.Redact(failure.Message)
	return &failure
}

// variables returns all that may hold a secret, as NAME=value.
func (m *Message) variables() []string {
	known := slices.Clone(m.Env)
	getenv := func(name string) string { return proc.Getenv(m.Env, name) }
	for _, agent := range m.Config.Agents {
		agent.Headers, _ = config.ExpandHeaders(agent.Headers, getenv) // A missing variable is refused where it is needed.
		known = append(known, pairs(agent.Values())...)
	}
	for _, server := range m.Config.MCPServers {
		server.Headers, _ = config.ExpandHeaders(server.Headers, getenv)
		known = append(known, pairs(server.Values())...)
	}
	return known
}

func pairs(variables map[string]string) []string {
	var env []string
	for name, value := range variables {
		env = append(env, name+"="+value)
	}
	return env
}

// refuseSecrets refuses a secret where it would be stored whole: in a check,
// or in a message that travels to a worker. Redacting either would change what it asks.
func (m *Message) refuseSecrets(check string, runner Runner) error {
	if name := m.secretIn(check); name != "" {
		return api.Errorf(api.InvalidInput, "the check holds the value of %s, and a check is stored: refer to the variable in place of its value", name)
	}
	if !runner.Detached() {
		return nil
	}
	if name := m.secretIn(m.Input.Text); name != "" {
		return api.Errorf(api.InvalidInput, "the message holds the value of %s, and the NATS server would store it: take it out, "+
			"unset that variable if it is no secret, or run the child on this machine", name)
	}
	return nil
}

// secretIn names a variable whose secret the text holds, if there is one.
func (m *Message) secretIn(text string) string {
	if m.Secrets.Redact(text) == text {
		return ""
	}
	keys := m.Config.KeyVariables()
	for _, pair := range m.variables() {
		if name, _, _ := strings.Cut(pair, "="); policy.FindSecrets([]string{pair}, keys).Redact(text) != text {
			return name
		}
	}
	return api.EnvToken
}
