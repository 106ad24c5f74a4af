package flow

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/dop251/goja"

	"legate/internal/api"
)

// request is what a call asks. Its JSON names it in the journal, so it must not change.
type request struct {
	Verb string `json:"verb"`
	// ID is the child that it is about, and Text its task, message or command.
	ID      string         `json:"id,omitempty"`
	Text    string         `json:"text,omitempty"`
	Options map[string]any `json:"options,omitempty"`
}

func (r request) isTurn() bool { return r.Verb == "delegate" || r.Verb == "send" }

func (r request) summary() string { return api.Line(r.ID+" "+api.Cut(r.Text, 2000), 300) }

// signature says which arguments a verb takes: an id, then a text, then options.
type signature struct {
	id bool
	// text is what the text is called, and is empty if the verb takes none.
	text    string
	options string
}

// verbs are the globals that call legate. flow.d.ts declares the same.
var verbs = map[string]signature{
	"delegate": {text: "task", options: "name role agent model effort permission cwd skills timeout fork worktree from apply in on " +
		"schema fallback max_tokens no_ask strict check no_check wait_for_limit writable allow flow args"},
	"send":    {id: true, text: "message", options: "timeout schema check no_check agent model effort"},
	"sh":      {text: "command", options: "in"},
	"diff":    {id: true, options: "turn stat"},
	"apply":   {id: true, options: "branch commit message"},
	"discard": {id: true},
	"agents":  {},
}

func (r *run) defineGlobals() {
	global := r.vm.GlobalObject()
	jsonObject := global.Get("JSON").ToObject(r.vm)
	r.parse, _ = goja.AssertFunction(jsonObject.Get("parse"))
	r.stringify, _ = goja.AssertFunction(jsonObject.Get("stringify"))
	r.errorType = global.Get("Error")
	encodedArgs, _ := json.Marshal(r.Args) // They were decoded from JSON.
	args, _ := r.parse(goja.Undefined(), r.vm.ToValue(string(encodedArgs)))

	globals := map[string]any{"args": args, "log": r.log, "console": map[string]any{"log": r.log}, throwHook: r.noteThrow}
	for verb, takes := range verbs {
		globals[verb] = func(c goja.FunctionCall) goja.Value { return r.begin(r.readRequest(verb, takes, c.Arguments)) }
	}
	for name, value := range globals {
		_ = global.DefineDataProperty(name, r.vm.ToValue(value), goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_FALSE) // The object is new.
	}
}

func (r *run) log(c goja.FunctionCall) goja.Value {
	r.countAction()
	var words []string
	for _, argument := range c.Arguments {
		words = append(words, api.Cut(r.text(argument), 2000))
	}
	r.showStep(api.Cut(strings.Join(words, " "), 2000))
	return goja.Undefined()
}

// readRequest throws a TypeError for arguments that cannot be right.
func (r *run) readRequest(verb string, takes signature, arguments []goja.Value) request {
	next := func() goja.Value {
		if len(arguments) == 0 {
			return goja.Undefined()
		}
		first := arguments[0]
		arguments = arguments[1:]
		return first
	}
	req := request{Verb: verb}
	if takes.id {
		id := next()
		if req.ID = id.String(); !goja.IsString(id) {
			panic(r.vm.NewTypeError("%s takes a child's id first, such as result.id", verb))
		}
	}
	if takes.text != "" {
		if text := next(); !goja.IsUndefined(text) && !goja.IsNull(text) {
			req.Text = r.text(text)
		}
	}
	if options := r.toJSON(next()); options != "" && json.Unmarshal([]byte(options), &req.Options) != nil {
		panic(r.vm.NewTypeError("the options of %s must be an object", verb))
	}
	known := strings.Fields(takes.options)
	for _, name := range slices.Sorted(maps.Keys(req.Options)) {
		if !slices.Contains(known, name) {
			panic(r.vm.NewTypeError("%s has no option %q%s", verb, api.Line(name, 60), cmp.Or(api.Suggest(name, known), ": it takes "+cmp.Or(takes.options, "none"))))
		}
	}
	if takes.text != "" && strings.TrimSpace(req.Text) == "" && req.Options["flow"] == nil {
		panic(r.vm.NewTypeError("%s needs a %s", verb, takes.text))
	}
	return req
}

// text returns a string or an Error as it reads, and any other value as JSON.
func (r *run) text(value goja.Value) string {
	if object, isObject := value.(*goja.Object); isObject && object.ClassName() != "Error" {
		return r.toJSON(value)
	}
	return value.String()
}

// toJSON is empty for a value that JSON cannot hold, such as undefined. It throws what JSON.stringify throws.
func (r *run) toJSON(value goja.Value) string {
	encoded, err := r.stringify(goja.Undefined(), value)
	if err != nil {
		panic(err)
	}
	if goja.IsUndefined(encoded) {
		return ""
	}
	return encoded.String()
}
