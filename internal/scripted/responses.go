package scripted

import (
	"encoding/json"
	"fmt"
	"strings"
)

type responsesTool struct {
	Type, Name, Description string
	Parameters              offer
	// Tools is set for a namespace.
	Tools []responsesTool
}

func decodeResponses(r *Request) error {
	var body struct {
		Model, Instructions string
		Stream              bool
		Input               []struct {
			Type, Namespace, Name, Arguments, Input string
			Role                                    Role
			CallID                                  string `json:"call_id"`
			Content, Output                         content
			Tools                                   []responsesTool
		}
		Tools []responsesTool
	}
	if err := json.Unmarshal(r.Body, &body); err != nil {
		return err
	}
	r.Model, r.streams = body.Model, body.Stream
	r.add(System, body.Instructions)
	for _, item := range body.Input {
		switch item.Type {
		case "message", "":
			r.add(item.Role, string(item.Content))
		case "additional_tools":
			r.offerResponses("", item.Tools)
		case "function_call", "custom_tool_call":
			r.add(Assistant, "", Call{item.CallID, qualified(item.Namespace, item.Name), item.Arguments + item.Input})
		case "function_call_output", "custom_tool_call_output":
			r.add(Tool, string(item.Output))
		}
	}
	r.offerResponses("", body.Tools)
	return nil
}

func (r *Request) offerResponses(namespace string, tools []responsesTool) {
	for _, tool := range tools {
		switch {
		case tool.Type == "namespace":
			r.offerResponses(tool.Name, tool.Tools)
		case tool.Name == "": // One that the provider runs, such as web_search.
			r.offer(tool.Type, offer{})
		default:
			tool.Parameters.namespace, tool.Parameters.custom, tool.Parameters.description = namespace, tool.Type == "custom", tool.Description
			r.offer(qualified(namespace, tool.Name), tool.Parameters)
		}
	}
}

func qualified(namespace, name string) string {
	if namespace == "" || namespace == "functions" {
		return name
	}
	return namespace + "__" + name
}

func responsesItems(r *Request, reply Reply) []object {
	items := []object{}
	if reply.Reasoning != "" {
		items = append(items, object{
			"type": "reasoning", "id": fmt.Sprintf("rs_%d", reply.id),
			"summary": []object{{"type": "summary_text", "text": reply.Reasoning}},
		})
	}
	if reply.Text != "" {
		items = append(items, object{
			"type": "message", "id": fmt.Sprintf("msg_%d", reply.id), "role": "assistant",
			"content": []object{{"type": "output_text", "text": reply.Text}},
		})
	}
	for _, call := range reply.Calls {
		item := object{"type": "function_call", "call_id": call.ID, "name": call.Name, "arguments": encode(call.Args)}
		if r.offers[call.Name].custom {
			item = object{"type": "custom_tool_call", "call_id": call.ID, "name": call.Name, "input": encode(call.Args)}
		}
		if namespace := r.offers[call.Name].namespace; namespace != "" {
			item["namespace"], item["name"] = namespace, strings.TrimPrefix(call.Name, namespace+"__")
		}
		items = append(items, item)
	}
	return items
}

func streamResponses(r *Request, reply Reply) ([]event, int) {
	response := wholeResponses(r, reply)
	events := []event{named("response.created", object{"response": object{"id": response["id"]}})}
	for i, item := range responsesItems(r, reply) {
		if item["type"] == "message" {
			opened := object{"type": "message", "id": item["id"], "role": "assistant", "content": []object{}}
			events = append(events, named("response.output_item.added", object{"output_index": i, "item": opened}))
			for _, half := range halves(reply.Text) {
				events = append(events, named("response.output_text.delta", object{"output_index": i, "item_id": item["id"], "delta": half}))
			}
		}
		events = append(events, named("response.output_item.done", object{"output_index": i, "item": item}))
	}
	return append(events, named(fmt.Sprint("response.", response["status"]), object{"response": response})), 1
}

func wholeResponses(r *Request, reply Reply) object {
	response := object{
		"id": fmt.Sprintf("resp_%d", reply.id), "object": "response", "model": r.Model,
		"status": reply.ending("completed", "completed", "incomplete"), "output": responsesItems(r, reply),
		"usage": object{
			"input_tokens": reply.Usage.Input + reply.Usage.Cached, "output_tokens": reply.Usage.Output,
			"total_tokens": reply.Usage.Tokens(), "input_tokens_details": object{"cached_tokens": reply.Usage.Cached},
		},
	}
	if reply.Truncated {
		response["incomplete_details"] = object{"reason": "max_output_tokens"}
	}
	return response
}
