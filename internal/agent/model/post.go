package model

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tmaxmax/go-sse"

	"legate/internal/api"
)

// object is a JSON object of a request. Its keys are encoded in sorted order,
// so the same conversation always gives the same bytes.
type object = map[string]any

// eventStream yields the data of a reply's server-sent events. An error is the last thing it yields.
type eventStream = iter.Seq2[gjson.Result, error]

// post sends a request when its events are first read.
func (c Client) post(ctx context.Context, path string, body []byte) eventStream {
	return func(yield func(gjson.Result, error) bool) {
		response, err := c.route.Do(ctx, c.Endpoint, http.MethodPost, path, bytes.NewReader(body))
		if err != nil {
			yield(gjson.Result{}, err)
			return
		}
		defer func() { _ = response.Body.Close() }()
		for event, err := range sse.Read(response.Body, &sse.ReadConfig{MaxEventSize: api.MaxLine}) {
			switch data := strings.TrimSpace(event.Data); {
			case err != nil:
				yield(gjson.Result{}, err)
				return
			case data == "[DONE]":
				return
			case data == "":
			case !json.Valid([]byte(data)):
				yield(gjson.Result{}, fmt.Errorf("an event is not JSON: %s", api.Line(data, 200)))
				return
			case !yield(gjson.Parse(data), nil):
				return
			}
		}
	}
}

// requestBody puts the conversation last, so that only the end of the bytes
// changes as it grows. Some providers' prompt caches depend on that.
func requestBody(params object, field string, conversation any) []byte {
	params["stream"] = true
	head := bytes.TrimSuffix(encode(params), []byte("}"))
	return slices.Concat(head, []byte(`,"`+field+`":`), encode(conversation), []byte("}"))
}

// raw keeps a value of a reply as it was written.
func raw(value gjson.Result) json.RawMessage { return json.RawMessage(value.Raw) }

// encode is for values built here from strings and valid JSON, which cannot fail.
func encode(value any) json.RawMessage {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}
