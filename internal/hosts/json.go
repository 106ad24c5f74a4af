package hosts

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

const whitespace = " \t\r\n"

// jsonFormat is JSON, with comments and trailing commas.
type jsonFormat struct{}

func parseJSON(text []byte) (*hujson.Value, *hujson.Object, error) {
	text = bytes.Clone(text)
	if len(bytes.Trim(text, whitespace)) == 0 {
		text = []byte("{}\n")
	}
	// The parser wants a line end after a last comment.
	document, err := hujson.Parse(append(text, '\n'))
	if err != nil {
		return nil, nil, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	document.AfterExtra = bytes.TrimSuffix(document.AfterExtra, []byte("\n"))
	root, ok := document.Value.(*hujson.Object)
	if !ok {
		return nil, nil, errors.New("the settings are not a JSON object")
	}
	return &document, root, nil
}

func (jsonFormat) decode(text []byte) (values table, err error) {
	document, _, err := parseJSON(text)
	if err != nil {
		return nil, err
	}
	document.Minimize()
	decoder := json.NewDecoder(bytes.NewReader(document.Pack()))
	decoder.UseNumber()
	err = decoder.Decode(&values)
	return values, err
}

func (jsonFormat) set(text []byte, path []string, keys table) ([]byte, error) {
	document, root, err := parseJSON(text)
	if err != nil {
		return nil, err
	}
	top := object{Object: root, step: "  "}
	if indent := top.memberIndent(); indent != "" {
		top.step = indent
	}
	entry := top
	for _, key := range path {
		entry = entry.child(key)
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		encoded, err := json.MarshalIndent(keys[key], entry.memberIndent(), entry.step)
		if err != nil {
			return nil, err
		}
		entry.member(key).Value = hujson.Literal(encoded) // Pack writes it as it is.
	}
	return document.Pack(), nil
}

func (jsonFormat) remove(text []byte, path []string) ([]byte, error) {
	document, root, err := parseJSON(text)
	if err != nil {
		return nil, err
	}
	object{Object: root}.removeAt(path)
	return document.Pack(), nil
}

// removeAt takes out the value at path, and then each object on the way that holds nothing, not even a comment.
func (o object) removeAt(path []string) {
	if len(path) > 1 {
		inner := o.child(path[0])
		if inner.removeAt(path[1:]); len(inner.Members) > 0 || !inner.AfterExtra.IsStandard() {
			return
		}
	}
	o.remove(path[0])
}

// object is a JSON object whose closing brace stands at indent, in a file that indents by step.
type object struct {
	*hujson.Object
	indent, step string
}

func (o object) memberIndent() string {
	for _, member := range o.Members {
		before := member.Name.BeforeExtra
		if i := bytes.LastIndexByte(before, '\n'); i >= 0 && before[i:].IsStandard() {
			return string(before[i+1:])
		}
	}
	return o.indent + o.step
}

// index finds the member that counts, which is the last of its name, or gives -1.
func (o object) index(name string) int {
	for i, member := range slices.Backward(o.Members) {
		if key, _ := member.Name.Value.(hujson.Literal); key.String() == name {
			return i
		}
	}
	return -1
}

// member returns the named value, first adding an empty one at the end if there is none.
func (o object) member(name string) *hujson.Value {
	if i := o.index(name); i >= 0 {
		return &o.Members[i].Value
	}
	// Comments before the closing brace stay with the member that they follow.
	comments := bytes.TrimRight(o.AfterExtra, whitespace)
	added := hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: slices.Concat(comments, []byte("\n"+o.memberIndent())), Value: hujson.String(name)},
		Value: hujson.Value{BeforeExtra: hujson.Extra(" ")},
	}
	if n := len(o.Members); n > 0 && o.Members[n-1].Value.AfterExtra != nil {
		added.Value.AfterExtra = hujson.Extra{} // The trailing comma.
	}
	if o.AfterExtra = o.AfterExtra[len(comments):]; len(o.Members) == 0 {
		o.AfterExtra = hujson.Extra("\n" + o.indent)
	}
	o.Members = append(o.Members, added)
	return &o.Members[len(o.Members)-1].Value
}

func (o object) child(name string) object {
	value := o.member(name)
	inner, ok := value.Value.(*hujson.Object)
	if !ok {
		inner = &hujson.Object{}
		value.Value = inner
	}
	return object{inner, o.memberIndent(), o.step}
}

// remove takes out the members of that name, and keeps the comments around them.
func (o object) remove(name string) {
	for i := o.index(name); i >= 0; i = o.index(name) {
		gone := o.Members[i]
		o.Members = slices.Delete(o.Members, i, i+1)
		next := &o.AfterExtra
		if i < len(o.Members) {
			next = &o.Members[i].Name.BeforeExtra
		}
		around := slices.Concat(gone.Name.BeforeExtra, gone.Name.AfterExtra, gone.Value.BeforeExtra, gone.Value.AfterExtra)
		comments := bytes.TrimRight(around, whitespace)
		if !hujson.Extra(comments).IsValid() && !bytes.HasPrefix(bytes.TrimLeft(*next, " \t\r"), []byte("\n")) {
			comments = append(comments, '\n') // A line comment must end.
		}
		*next = slices.Concat(comments, *next)
		if i > 0 && i == len(o.Members) {
			o.endWith(&o.Members[i-1].Value, gone.Value.AfterExtra != nil)
		}
	}
	if len(o.Members) == 0 && o.AfterExtra.IsStandard() {
		o.AfterExtra = nil
	}
}

// endWith gives the object's new last value a trailing comma, or none.
func (o object) endWith(last *hujson.Value, comma bool) {
	if comma {
		last.AfterExtra = append(hujson.Extra{}, last.AfterExtra...)
		return
	}
	o.AfterExtra, last.AfterExtra = slices.Concat(last.AfterExtra, o.AfterExtra), nil
}
