package engine

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"legate/internal/answer"
	"legate/internal/api"
	"legate/internal/config"
	"legate/internal/driver"
	"legate/internal/files"
	"legate/internal/policy"
	"legate/internal/store"
)

// Message is what a caller gives a turn, checked.
type Message struct {
	Input  driver.Input
	Schema *answer.Schema
	// TurnTimeout, unless zero, replaces the child's for this turn.
	TurnTimeout time.Duration
	// Config and Env are as the turn's request found them.
	Config  *config.Config
	Env     []string
	Secrets policy.Secrets
}

func newMessage(text string, attached []api.Attachment, rawSchema json.RawMessage, timeout api.Duration) (m Message, err error) {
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
	case timeout < 0:
		return m, api.Errorf(api.InvalidInput, "the timeout %v is negative: give one such as 10m", time.Duration(timeout))
	}
	m.TurnTimeout = time.Duration(timeout)
	var whole strings.Builder
	whole.WriteString(text)
	for _, file := range attached {
		if file.MediaType != "" {
			m.Input.Images = append(m.Input.Images, file)
		} else {
			fmt.Fprintf(&whole, "\n\n<file name=%q>\n%s\n</file>", file.Name, file.Data)
		}
	}
	m.Input.Text = whole.String()
	if len(rawSchema) > 0 && string(rawSchema) != "null" {
		m.Input.Schema = rawSchema
		m.Schema, err = answer.Compile(rawSchema)
	}
	return m, err
}

// runIn sets the config and environment that the turn runs with.
func (m *Message) runIn(cfg *config.Config, env []string) {
	m.Config, m.Env = cfg, env
	known := append([]string(nil), env...)
	for _, agent := range cfg.Agents {
		known = append(known, pairs(agent.Env)...)
	}
	for _, server := range cfg.MCPServers {
		known = append(known, pairs(server.Env)...)
	}
	m.Secrets = policy.FindSecrets(known, cfg.KeyVariables())
}

// stored is the form in which the turn's record keeps the message.
func (m *Message) stored() string { return api.Cut(m.Secrets.Redact(m.Input.Text), api.MaxEvent) }

func pairs(variables map[string]string) []string {
	var env []string
	for name, value := range variables {
		env = append(env, name+"="+value)
	}
	return env
}

// keptMessage is a detached turn's whole message, on disk until the turn ends.
type keptMessage struct {
	Input   driver.Input `json:"input"`
	Timeout api.Duration `json:"timeout,omitempty"`
}

func (e *Engine) keptPath(id string, turn int) string {
	return filepath.Join(e.Paths.Records(id), fmt.Sprintf("turn-%d-message.json", turn))
}

// accept numbers the message as the child's latest turn, and returns the record to store.
func (e *Engine) accept(c *store.Child, m Message, notices []api.Notice) (api.Turn, error) {
	c.Turns++
	record := api.Turn{Message: m.stored(), Result: api.Result{Turn: c.Turns, State: api.Queued, Accepted: time.Now().UTC()}}
	for _, notice := range notices {
		if notice.Message = m.Secrets.Redact(notice.Message); !slices.Contains(record.Notices, notice) {
			record.Notices = append(record.Notices, notice)
		}
	}
	describe(&record.Result, c)
	if !e.runnerFor(&c.Grant).Detached() {
		return record, nil
	}
	kept := keptMessage{m.Input, api.Duration(m.TurnTimeout)}
	kept.Input.Text = m.Secrets.Redact(kept.Input.Text)
	data, err := json.Marshal(kept)
	if err == nil {
		err = files.Replace(e.keptPath(c.ID, c.Turns), data, 0o600)
	}
	return record, err
}

// kept reads a turn's message again.
func (e *Engine) kept(id string, turn int) (Message, error) {
	var kept keptMessage
	data, err := os.ReadFile(e.keptPath(id, turn))
	if err == nil {
		err = json.Unmarshal(data, &kept)
	}
	if err != nil {
		return Message{}, err
	}
	return newMessage(kept.Input.Text, kept.Input.Images, kept.Input.Schema, kept.Timeout)
}
