package api

import (
	"errors"
	"fmt"
	"time"
)

// Code names a kind of failure. Codes are public and never change meaning.
type Code string

// The error codes.
const (
	InvalidInput         Code = "INVALID_INPUT"
	AgentNotFound        Code = "AGENT_NOT_FOUND"
	AgentUnavailable     Code = "AGENT_UNAVAILABLE"
	RoleNotFound         Code = "ROLE_NOT_FOUND"
	ModelNotFound        Code = "MODEL_NOT_FOUND"
	EffortUnsupported    Code = "EFFORT_UNSUPPORTED"
	ChildNotFound        Code = "CHILD_NOT_FOUND"
	NotOwner             Code = "NOT_OWNER"
	PermissionDenied     Code = "PERMISSION_DENIED"
	SandboxUnavailable   Code = "SANDBOX_UNAVAILABLE"
	LimitExceeded        Code = "LIMIT_EXCEEDED"
	BudgetExceeded       Code = "BUDGET_EXCEEDED"
	ResumeBindingMissing Code = "RESUME_BINDING_MISSING"
	ResumeFailed         Code = "RESUME_FAILED"
	Auth                 Code = "AUTH"
	RateLimited          Code = "RATE_LIMITED"
	Network              Code = "NETWORK"
	Timeout              Code = "TIMEOUT"
	AgentExited          Code = "AGENT_EXITED"
	AgentError           Code = "AGENT_ERROR"
	Interrupted          Code = "INTERRUPTED"
	OutputInvalid        Code = "OUTPUT_INVALID"
	// ContextFull means that the conversation no longer fits the model's context window.
	ContextFull Code = "CONTEXT_FULL"
	// TaskFailed means that the child said it could not do the task, and CheckFailed that its check still fails.
	TaskFailed  Code = "TASK_FAILED"
	CheckFailed Code = "CHECK_FAILED"
	// SetupFailed means that the command which prepares a worktree failed.
	SetupFailed Code = "SETUP_FAILED"
	// Conflict means that a child's changes and the caller's cannot be merged.
	Conflict Code = "CONFLICT"
	// Internal is a fault of legate or of its machine, such as a full disk.
	Internal Code = "INTERNAL"
)

// Error is a refusal or a failed turn. Its message names the cause and the fix.
type Error struct {
	Code      Code   `json:"code"`
	Message   string `json:"message"`
	Retryable bool   `json:"retryable"`
	// RetryAt is when a limit lifts, if the provider said.
	RetryAt time.Time `json:"retry_at,omitzero"`
}

func (e *Error) Error() string { return e.Message }

// Errorf makes an Error that is retryable if its code usually is.
func Errorf(code Code, format string, args ...any) *Error {
	e := &Error{Code: code, Message: fmt.Sprintf(format, args...)}
	switch code {
	case RateLimited, Network, Timeout, AgentExited, Interrupted:
		e.Retryable = true
	}
	return e
}

// AsError returns the Error in err's chain, or else err under the given code.
// It returns nil for nil.
func AsError(err error, otherwise Code) *Error {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return Errorf(otherwise, "%v", err)
}

// Is reports whether err carries the code.
func Is(err error, code Code) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code == code
}

// Refusal is the body of every refused request.
type Refusal struct {
	Error *Error `json:"error"`
}

// Notice tells the caller of something that did not stop the work.
type Notice struct {
	Code    NoticeCode `json:"code"`
	Message string     `json:"message"`
}

// NoticeCode names a kind of notice.
type NoticeCode string

// The notice codes.
const (
	NoticeNotApplied        NoticeCode = "NOT_APPLIED"
	NoticeUnknownTool       NoticeCode = "UNKNOWN_TOOL"
	NoticeUnknownRole       NoticeCode = "UNKNOWN_ROLE"
	NoticePermissionLowered NoticeCode = "PERMISSION_LOWERED"
	NoticeModelDropped      NoticeCode = "MODEL_DROPPED"
	NoticeNoSandbox         NoticeCode = "NO_SANDBOX"
	NoticeKeyOverridesLogin NoticeCode = "KEY_OVERRIDES_LOGIN"
	NoticeNewConversation   NoticeCode = "NEW_CONVERSATION"
	NoticeFallback          NoticeCode = "FALLBACK"
	NoticeRetried           NoticeCode = "RETRIED"
	NoticeBudgetRenewed     NoticeCode = "BUDGET_RENEWED"
	NoticeQuestionDeclined  NoticeCode = "QUESTION_DECLINED"
	NoticeStdinUnread       NoticeCode = "STDIN_UNREAD"
	NoticeRefsChanged       NoticeCode = "REFS_CHANGED"
	NoticeWork              NoticeCode = "WORK_NOTICE"
	NoticeChangesCut        NoticeCode = "CHANGES_CUT"
	NoticeRedacted          NoticeCode = "REDACTED"
	NoticeMoved             NoticeCode = "MOVED"
	NoticeHistoryCut        NoticeCode = "HISTORY_IN_FILE"
	NoticeHeldDelivered     NoticeCode = "HELD_FIRST"
	NoticeMessageDropped    NoticeCode = "MESSAGE_DROPPED"
	NoticeNotChecked        NoticeCode = "NOT_CHECKED"
	NoticeRestarted         NoticeCode = "RESTARTED"
	NoticeAgent             NoticeCode = "AGENT_NOTICE"
)

// Noticef makes a Notice.
func Noticef(code NoticeCode, format string, args ...any) Notice {
	return Notice{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Unmet reports whether the notice says that something asked for could not be
// applied, which a strict request refuses.
func (n Notice) Unmet() bool {
	switch n.Code {
	case NoticeNotApplied, NoticeUnknownTool, NoticeUnknownRole, NoticePermissionLowered, NoticeModelDropped:
		return true
	}
	return false
}
