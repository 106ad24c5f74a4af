package drivertest

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"legate/internal/api"
	"legate/internal/scripted"
)

// Model is a scripted model that obeys the commands which Conform uses, so that
// a real agent can be scripted like a fake one. Its Settings have only the
// model, the images, and as the persona all that it was told.
func Model(r *scripted.Request) scripted.Reply {
	commands, earlier, replies := script(r.Messages)
	var reply scripted.Reply
	for _, command := range commands {
		name, argument, _ := strings.Cut(command, " ")
		if replies > 0 {
			// Each earlier reply ended with a tool call.
			if name == "sh" {
				replies--
				reply.Text = strings.Join(r.Results(), "\n")
			}
			continue
		}
		switch name {
		case "sh":
			reply.Calls = []scripted.Call{r.Shell(argument)}
			return reply
		case "say":
			reply.Text += argument
		case "history":
			reply.Text += strings.Join(earlier, "\n")
		case "settings":
			settings, _ := json.Marshal(Settings{
				Model: r.Model, Persona: r.Text(scripted.System) + r.Text(scripted.User),
				Images: bytes.Count(r.Body, []byte(base64.StdEncoding.EncodeToString(picture)[:12])),
			})
			reply.Text += string(settings)
		case "usage":
			_, _ = fmt.Sscan(argument, &reply.Usage.Input, &reply.Usage.Cached, &reply.Usage.Output)
		case "sleep":
			reply.Delay = duration(argument)
		case "error":
			status, text, _ := strings.Cut(argument, " ")
			reply.Status, _ = strconv.Atoi(status)
			reply.Text = text
		}
	}
	reply.Text = cmp.Or(reply.Text, "ok")
	return reply
}

// codeBuddyTags removes what CodeBuddy puts around a message.
var codeBuddyTags = strings.NewReplacer("<user_query>", "\n", "</user_query>", "\n")

// script returns the commands of the last message that has any, the user's
// messages before it, and how many replies the model has made since.
func script(messages []scripted.Message) (commands, earlier []string, replies int) {
	for _, m := range slices.Backward(messages) {
		switch {
		case m.Role == scripted.Assistant && commands == nil:
			replies++
		case m.Role != scripted.User:
		case commands == nil:
			// Agents join a message that got no reply to the next, so only the last line with commands counts.
			for line := range strings.Lines(codeBuddyTags.Replace(m.Text)) {
				if found, _ := parse(line); found != nil {
					commands = found
				}
			}
		default:
			earlier = append(earlier, m.Text)
		}
	}
	slices.Reverse(earlier)
	return commands, earlier, replies
}

// picture is a PNG of one pixel.
var picture = []byte("\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00\x00\x00\x01\x00\x00\x00\x01\x08\x06\x00\x00\x00\x1f\x15\xc4\x89" +
	"\x00\x00\x00\rIDATx\xdac\xfc\xcf\xc0P\x0f\x00\x04\x85\x01\x80\x84\xa9\x8c!\x00\x00\x00\x00IEND\xaeB`\x82")

var attachedPicture = []api.Attachment{{Name: "dot.png", MediaType: "image/png", Data: picture}}
