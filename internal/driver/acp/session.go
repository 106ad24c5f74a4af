package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/driver/stdio"
)

const logInterval = 300 * time.Millisecond

// session is one ACP session in a process of its own. Once it is open, the
// link's lock guards its fields.
type session struct {
	*stdio.Link
	overflow  stdio.Overflow
	preset    *Preset
	toolName  func(stdio.Message) string
	id, model string
	images    bool
	// persona goes before this process's first message, if the agent has no other place for it.
	persona string
	// cost is the session's running total, which after a load is unknown until the agent says it.
	cost      float64
	costKnown bool

	// banner is the greeting that the agent writes when it opens, and total its running usage.
	banner string
	total  api.Usage

	announced bool
	// These describe the running turn.
	calls     map[string]*toolCall
	messageID string
	// lastText is the latest piece of text, if nothing else has followed it.
	lastText string
	// failure and cutOff say how the model's last reply ended, for an agent whose reply to a prompt does not.
	failure *api.Error
	cutOff  bool
	// counted is set if the agent reports by MethodUsage, and used sums what it gave as UsedPerRequest.
	counted bool
	used    int64
}

func (s *session) Run(ctx context.Context, input driver.Input, observer driver.Observer) (driver.Outcome, error) {
	if err := s.overflow.Fit(&input, observer); err != nil {
		return driver.Outcome{StopReason: api.StopOnError}, err
	}
	if len(input.Images) > 0 && !s.images {
		return driver.Outcome{StopReason: api.StopOnError}, api.Errorf(api.InvalidInput, "%s takes no images: leave them out, or use another agent", s.preset.Name)
	}
	if s.preset.LoggedRetry != nil {
		watching, stop := context.WithCancel(ctx)
		defer stop()
		go s.watchLog(watching, s.Stderr())
	}
	return s.Link.Run(ctx, observer, func(turn *stdio.Turn) { s.prompt(turn, input) }, func(*stdio.Turn) {
		s.Notify("session/cancel", stdio.Object{"sessionId": s.id})
	})
}

// watchLog reports the retries that the agent logs after what was seen. An error
// counts as one only if the turn is still running a moment later.
func (s *session) watchLog(ctx context.Context, seen string) {
	var failure *api.Error
	for tick := time.Tick(logInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		if failure != nil {
			s.Do(func(turn *stdio.Turn) { turn.Retrying(failure) })
		}
		failure = nil
		log := s.Stderr()
		for line := range strings.Lines(log) {
			if !strings.Contains(seen, line) {
				failure = cmp.Or(s.preset.LoggedRetry(line), failure)
			}
		}
		seen = log
	}
}

func (s *session) prompt(turn *stdio.Turn, input driver.Input) {
	s.calls, s.messageID, s.counted, s.used = map[string]*toolCall{}, "", false, 0
	s.lastText, s.failure, s.cutOff = "", nil, false
	if !s.announced {
		s.announced = true
		turn.Emit(api.Event{Kind: api.EventConversation, Text: s.id})
		if s.model != "" {
			turn.Emit(api.Event{Kind: api.EventModel, Text: s.model})
		}
	}
	input.Text = stdio.AsText(stdio.WithPersona(s.persona, input.Text), s.preset.CommandMarks)
	params := stdio.Object{"sessionId": s.id, "prompt": blocks(input)}
	s.Request("session/prompt", params, func(reply stdio.Message, err error) {
		if err != nil {
			turn.Fail(translate(err))
			return
		}
		s.countTurn(turn, reply.Get("usage"))
		reason := reply.Get("stopReason").Str
		if failure := s.hiddenFailure(turn, reason); failure != nil {
			turn.Fail(failure)
			return
		}
		if s.cutOff && reason == "end_turn" {
			reason = "max_tokens"
		}
		switch reason {
		case "end_turn":
			// Only now is it sure to be in the history: agents drop a prompt that failed or was cancelled.
			s.persona = ""
			turn.End(api.EndTurn)
		case "max_tokens", "max_turn_requests":
			turn.End(api.MaxTokens)
		case "refusal":
			turn.End(api.Refused)
		case "cancelled":
			turn.End(api.Aborted)
		default:
			turn.Fail(api.Errorf(api.AgentError, "%s ended its turn for the unknown reason %q", s.preset.Name, api.Line(reason, 100)))
		}
	})
}

// hiddenFailure returns the error of a turn that the agent ended as if it had worked, or nil.
func (s *session) hiddenFailure(turn *stdio.Turn, reason string) *api.Error {
	cause, isError := strings.CutPrefix(s.lastText, s.preset.ErrorPrefix)
	switch {
	case s.preset.NoReply != nil && !turn.HasReply():
		return s.preset.NoReply(reason)
	case reason != "end_turn":
	case s.preset.ErrorPrefix != "" && isError:
		return driver.Classify(0, cause)
	default:
		return s.failure
	}
	return nil
}

func (s *session) Steer(ctx context.Context, input driver.Input) error {
	if !s.preset.Steer {
		return driver.ErrCannotSteer
	}
	return s.Link.Steer(ctx, input, func(_ string, reply func(bool)) {
		s.Request(MethodSteer, stdio.Object{"sessionId": s.id, "prompt": blocks(input)}, func(_ stdio.Message, err error) { reply(err == nil) })
	})
}

// countTurn reports the usage in the reply to a prompt. Tokens that were counted
// as input while the turn ran are moved to their true kinds, so a figure may be negative.
func (s *session) countTurn(turn *stdio.Turn, reported stdio.Message) {
	usage := usageOf(reported)
	if s.preset.RunningUsage && reported.Exists() {
		usage, s.total = api.Usage{Input: usage.Input - s.total.Input, Cached: usage.Cached - s.total.Cached, Output: usage.Output - s.total.Output}, usage
	}
	switch {
	case s.counted:
	case s.used == 0:
		turn.Count(usage)
	case usage.Tokens() >= s.used:
		usage.Input -= s.used
		turn.Emit(api.Event{Kind: api.EventUsage, Usage: &usage})
	}
}

func blocks(input driver.Input) []stdio.Object {
	all := []stdio.Object{{"type": "text", "text": input.Text}}
	for _, image := range input.Images {
		all = append(all, stdio.Object{"type": "image", "mimeType": image.MediaType, "data": image.Data})
	}
	return all
}

// usageOf reads a turn's usage. Agents differ on whether input includes the
// cached tokens, and output the thoughts; their total tells.
func usageOf(reported stdio.Message) api.Usage {
	count := func(field string) int64 { return reported.Get(field + "Tokens").Int() }
	usage := api.Usage{Input: count("input"), Cached: count("cachedRead"), Output: count("output")}
	total, written, thoughts := count("total"), count("cachedWrite"), count("thought")
	inclusive := usage.Input + usage.Output
	if usage.Input >= usage.Cached && (total == inclusive || total == inclusive+thoughts && thoughts != usage.Cached) {
		usage.Input -= usage.Cached
	} else {
		usage.Input += written
	}
	if total == 0 || usage.Tokens()+thoughts <= total {
		usage.Output += thoughts
	}
	return usage
}

// codeAuthRequired is ACP's error for a missing login. Many agents use it as
// JSON-RPC's general server error too, so the wording has to agree.
const codeAuthRequired = -32000

// translate gives an error reply its code.
func translate(err error) *api.Error {
	reply, ok := errors.AsType[*stdio.RPCError](err)
	if !ok {
		return api.AsError(err, api.AgentError)
	}
	var own api.Error
	if reply.Data.Get("retryable").IsBool() && json.Unmarshal([]byte(reply.Data.Raw), &own) == nil && own.Code != "" && own.Message != "" {
		return &own
	}
	text := reply.Message
	for _, detail := range []string{reply.Data.Str, reply.Data.Get("details").Str, reply.Data.Get("message").Str, reply.Data.Get("error").Str} {
		if !strings.Contains(text, detail) {
			text += ": " + detail
		}
	}
	var status int
	for _, code := range []int64{int64(reply.Code), reply.Data.Get("status").Int(), reply.Data.Get("statusCode").Int()} {
		if code >= 400 && code < 600 {
			status = int(code)
		}
	}
	failure := driver.Classify(status, text)
	if failure.Code == api.AgentError && reply.Code == codeAuthRequired && strings.Contains(strings.ToLower(text), "auth") {
		return driver.Failure(api.Auth, text)
	}
	return failure
}
