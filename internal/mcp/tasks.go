package mcp

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"legate/internal/api"
)

// A host with MCP's tasks extension gets a task for each background turn. It
// polls the task without its model, and gives the model the result.
const (
	tasksExtension = "io.modelcontextprotocol/tasks"
	pollInterval   = 2 * time.Second
)

// task is both the answer to a tool call that starts one, and that to tasks/get.
type task struct {
	sdk.ResultBase
	ResultType    string    `json:"resultType"`
	ID            string    `json:"taskId"`
	Status        string    `json:"status"`
	StatusMessage string    `json:"statusMessage,omitempty"`
	Created       time.Time `json:"createdAt"`
	Updated       time.Time `json:"lastUpdatedAt"`
	// TTL is null: a task lasts as long as its child.
	TTL          *int                `json:"ttlMs"`
	PollInterval int64               `json:"pollIntervalMs"`
	Result       *sdk.CallToolResult `json:"result,omitempty"`
}

type taskParams struct {
	sdk.ParamsBase
	ID string `json:"taskId"`
}

type acknowledgement struct {
	sdk.ResultBase
	ResultType string `json:"resultType"`
}

func acceptsTasks(request *sdk.CallToolRequest) bool {
	can := request.ClientCapabilities()
	return can != nil && can.Extensions[tasksExtension] != nil
}

// taskID names the child and the turn, so that a model can read the child's id
// from it and any server can answer for it. A turn that asks has several tasks.
func taskID(ref api.TurnRef, number int) string {
	if number > 1 {
		return fmt.Sprintf("%s#%d.%d", ref.ID, ref.Turn, number)
	}
	return fmt.Sprintf("%s#%d", ref.ID, ref.Turn)
}

var taskIDPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\w+)#(\d{1,9})(?:\.\d+)?$`) })

func parseTaskID(id string) (api.TurnRef, bool) {
	parts := taskIDPattern().FindStringSubmatch(id)
	if parts == nil {
		return api.TurnRef{}, false
	}
	turn, _ := strconv.Atoi(parts[2])
	return api.TurnRef{ID: parts[1], Turn: turn}, true
}

// acceptTaskIDs lets a model name a child by its task's id.
func (a arguments) acceptTaskIDs() {
	for _, name := range []string{"id", "fork", "in"} {
		if ref, ok := parseTaskID(a.word(name)); ok {
			a[name] = ref.ID
		}
	}
	for i, id := range a.list("ids") {
		if ref, ok := parseTaskID(id); ok {
			a.list("ids")[i] = ref.ID
		}
	}
}

func newTask(id string, created time.Time) *task {
	return &task{
		ResultType: "complete", ID: id, Status: "working",
		Created: created.UTC(), Updated: time.Now().UTC(), PollInterval: pollInterval.Milliseconds(),
	}
}

// asTask wraps a new task for unwrapTasks, since the SDK lets a tool return only a CallToolResult.
func asTask(id string) *sdk.CallToolResult {
	started := newTask(id, time.Now())
	started.ResultType = "task"
	return &sdk.CallToolResult{StructuredContent: started}
}

func unwrapTasks(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		result, err := next(ctx, method, request)
		if call, ok := result.(*sdk.CallToolResult); ok && call != nil {
			if started, ok := call.StructuredContent.(*task); ok {
				return started, err
			}
		}
		return result, err
	}
}

func (s *Server) serveTasks() {
	s.sdk.AddReceivingMiddleware(unwrapTasks)
	// The SDK refuses only the name of a standard method.
	_ = sdk.AddReceivingCustomMethod(s.sdk, "tasks/get", s.getTask)
	_ = sdk.AddReceivingCustomMethod(s.sdk, "tasks/cancel", s.cancelTask)
}

func (s *Server) getTask(ctx context.Context, session *sdk.ServerSession, params *taskParams) (*task, error) {
	ref, caller, err := s.findTask(session, params)
	if err != nil {
		return nil, err
	}
	r, err := s.client.As(caller).Child(ctx, ref)
	if api.Is(err, api.Interrupted) { // The daemon is restarting.
		return newTask(params.ID, time.Now()), nil
	} else if err != nil {
		return nil, taskError(err)
	}
	t := newTask(params.ID, r.Accepted)
	if !needsHost(r.State) {
		t.StatusMessage = api.Line(r.Step, 200)
		return t, nil
	}
	t.Status, t.Result = "completed", s.turnResult(r)
	t.Result.IsError = unsuccessful(r)
	if s.inbox.closeTask(ref) {
		t.Result = reply(fmt.Sprintf("child %s %s (turn %d). You have this result already.", r.ID, r.State, r.Turn), nil)
	}
	return t, nil
}

func (s *Server) cancelTask(ctx context.Context, session *sdk.ServerSession, params *taskParams) (*acknowledgement, error) {
	ref, caller, err := s.findTask(session, params)
	if err != nil {
		return nil, err
	}
	if _, err := s.client.As(caller).Stop(context.WithoutCancel(ctx), ref); err != nil {
		return nil, taskError(err)
	}
	return &acknowledgement{ResultType: "complete"}, nil
}

func (s *Server) findTask(session *sdk.ServerSession, params *taskParams) (api.TurnRef, api.Caller, error) {
	if params == nil {
		params = &taskParams{}
	}
	ref, ok := parseTaskID(params.ID)
	if !ok {
		return ref, api.Caller{}, taskError(api.Errorf(api.InvalidInput, "there is no task %q", api.Line(params.ID, 80)))
	}
	caller, _, err := s.identify(&sdk.CallToolRequest{Session: session, Params: &sdk.CallToolParamsRaw{Meta: params.Meta}})
	return ref, caller, err
}

func taskError(err error) error {
	code := int64(jsonrpc.CodeInvalidParams)
	if api.AsError(err, api.Internal).Code == api.Internal {
		code = jsonrpc.CodeInternalError
	}
	return &jsonrpc.Error{Code: code, Message: err.Error()}
}
