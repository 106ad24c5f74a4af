package flow

import (
	"errors"
	"reflect"
	"strings"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/parser"

	"legate/internal/api"
)

// throwHook is the global through which each thrown value passes, so that its
// line is known even if it is no Error. No script can spell the name.
const throwHook = "thrown value"

// compile makes the script the body of an async function, which the program evaluates to.
func compile(file, script string) (*goja.Program, error) {
	if strings.HasPrefix(script, "#!") {
		script = "//" + script
	}
	// A source map is named by a comment, and would be read from the disk.
	tree, err := parser.ParseFile(nil, file, "(async function () {"+script+"\n})", 0, parser.WithDisableSourceMaps)
	if list, ok := errors.AsType[parser.ErrorList](err); ok {
		return nil, syntaxError(file, script, list[0].File.Position(list[0].Offset).Line, list[0].Message)
	} else if err != nil {
		return nil, syntaxError(file, script, 1, err.Error())
	}
	hookThrows(reflect.ValueOf(tree.Body))
	program, err := goja.CompileAST(tree, false)
	if fault, ok := errors.AsType[*goja.CompilerSyntaxError](err); ok && fault.File != nil {
		return nil, syntaxError(file, script, fault.File.Position(fault.Offset).Line, fault.Message)
	} else if err != nil {
		return nil, syntaxError(file, script, 1, err.Error())
	}
	return program, nil
}

func syntaxError(file, script string, line int, message string) error {
	lines := strings.Split(strings.TrimRight(script, "\n"), "\n")
	if line > len(lines) {
		line, message = len(lines), "the script ends too early, or has a bracket too many"
	}
	if text := strings.TrimSpace(lines[max(line, 1)-1]); strings.HasPrefix(text, "import") || strings.HasPrefix(text, "export") {
		message = "a flow has no import or export: write it with await and return at its top level"
	}
	return api.Errorf(api.InvalidInput, "%s:%d: syntax error: %s", file, line, api.Line(message, 300))
}

// hookThrows turns each "throw x" into "throw hook(x)". Package ast has no visitor.
func hookThrows(node reflect.Value) {
	switch node.Kind() {
	case reflect.Pointer, reflect.Interface:
		hookThrows(node.Elem())
	case reflect.Slice:
		for i := range node.Len() {
			hookThrows(node.Index(i))
		}
	case reflect.Struct:
		for field, value := range node.Fields() {
			if field.IsExported() && field.Name != "DeclarationList" { // That list repeats nodes of the body.
				hookThrows(value)
			}
		}
		if node.Type() == reflect.TypeFor[ast.ThrowStatement]() {
			s := node.Addr().Interface().(*ast.ThrowStatement)
			s.Argument = &ast.CallExpression{
				Callee: &ast.Identifier{Name: throwHook, Idx: s.Throw}, ArgumentList: []ast.Expression{s.Argument},
				LeftParenthesis: s.Throw, RightParenthesis: s.Argument.Idx1() - 1,
			}
		}
	default:
	}
}
