package drivertest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"legate/internal/api"
)

// voice puts a turn's events in one protocol's words. A tool is api.ToolBash
// with a command, or api.ToolEdit with a path.
type voice interface {
	say(text string)
	think(text string)
	call(id, tool, argument string)
	result(id, tool, output string, failed bool)
	usage(api.Usage)
	retry(status int)
	ask(ctx context.Context, question string) (answer string, ok bool)
	approve(ctx context.Context, tool, argument string) bool
}

// ending is how a turn ended. A provider's error has a status and a text.
type ending struct {
	reason  api.StopReason
	status  int
	text    string
	stalled bool
}

var commandStart = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|\s)!(say|message|size|history|settings|env|pid|stream|long|sh|ask|approve|steered|` +
		`think|tool|huge|write|usage|retry|noise|sleep|await|grandchild|linger|forget|stop|limit|error|stall|crash|hang|if|unless|next)\b`)
})

// parse splits a message into its commands and the rest.
func parse(message string) (commands []string, prose string) {
	var rest strings.Builder
	for line := range strings.Lines(message) {
		var starts [][]int
		if strings.Contains(line, "!") {
			starts = commandStart().FindAllStringSubmatchIndex(line, -1)
		}
		starts = append(starts, []int{len(line)})
		rest.WriteString(line[:starts[0][0]])
		for i, start := range starts[:len(starts)-1] {
			commands = append(commands, strings.TrimSpace(line[start[2]:starts[i+1][0]]))
		}
	}
	return commands, strings.TrimSpace(rest.String())
}

// play is one turn of a fake agent.
type play struct {
	ctx context.Context
	*fake
	voice    voice
	message  string
	earlier  []string
	answered bool
	ending   ending
}

func (p *play) run() ending {
	commands, prose := parse(p.message)
	c := p.conversation
	commands, p.earlier = slices.Concat(c.Next, commands), c.Messages
	c.Next, c.Messages = nil, append(c.Messages, p.message)
	// Commands for later turns are noted first, since this one may not get far.
	commands = slices.DeleteFunc(commands, func(command string) bool {
		later, deferred := strings.CutPrefix(command, "next ")
		if deferred {
			c.Next = append(c.Next, later)
		}
		return deferred
	})
	c.save()
	noteInLedger(p.message)
	for _, command := range commands {
		p.do(command)
		if p.ctx.Err() != nil && !slices.Contains(commands, "hang") { // an interrupt may come before it
			return ending{reason: api.Aborted}
		}
		if p.ending.reason != "" {
			return p.ending
		}
	}
	if !p.answered {
		p.voice.say(cmp.Or(prose, "ok"))
	}
	return ending{reason: api.EndTurn}
}

func (p *play) do(command string) {
	name, argument, _ := strings.Cut(command, " ")
	first, rest, _ := strings.Cut(argument, " ")
	number, _ := strconv.Atoi(first)
	switch name {
	case "if", "unless":
		variable, wanted, exact := strings.Cut(first, "=")
		value := os.Getenv(variable)
		if holds := exact && value == wanted || !exact && value != ""; holds == (name == "if") {
			p.do(rest)
		}
	case "say":
		p.say(strings.ReplaceAll(argument, `\n`, "\n"))
	case "message":
		p.say(p.message)
	case "size":
		p.say(strconv.Itoa(len(p.message)))
	case "history":
		p.say(strings.Join(p.earlier, "\n"))
	case "settings":
		settings, _ := json.Marshal(p.settings)
		p.say(string(settings))
	case "env":
		p.say(os.Getenv(first))
	case "pid":
		p.say(strconv.Itoa(os.Getpid()))
	case "stream":
		for i := 0; i < number && p.ctx.Err() == nil; i++ {
			p.say("x")
		}
	case "long":
		p.say(strings.Repeat("x", number))
	case "sh":
		p.say(p.tool(api.ToolBash, argument, func() (string, error) { return shell(p.ctx, argument) }))
	case "ask":
		if answer, ok := p.voice.ask(p.ctx, argument); ok {
			p.say("answer: " + answer)
		} else {
			p.say("declined")
		}
	case "approve":
		p.say(map[bool]string{true: "approved", false: "denied"}[p.voice.approve(p.ctx, first, rest)])
	case "steered":
		select {
		case read := <-p.steering:
			p.say(read())
		case <-p.ctx.Done():
		}
	case "think":
		p.voice.think(argument)
	case "tool":
		p.tool(api.ToolBash, argument, func() (string, error) { return "output of " + argument, nil })
	case "huge":
		p.tool(api.ToolBash, "cat huge", func() (string, error) { return strings.Repeat("x", number), nil })
	case "write":
		path, _ := filepath.Abs(first)
		p.tool(api.ToolEdit, path, func() (string, error) {
			return "", cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(strings.ReplaceAll(rest, `\n`, "\n")), 0o644))
		})
	case "usage":
		var usage api.Usage
		_, _ = fmt.Sscan(argument, &usage.Input, &usage.Cached, &usage.Output, &usage.CostUSD)
		p.conversation.Total = p.conversation.Total.Plus(usage)
		p.conversation.save()
		p.voice.usage(usage)
	case "retry":
		p.voice.retry(number)
	case "noise":
		p.print([]byte("Loaded cached credentials.\r\n\n[1, 2]\n{broken\n\xff\xfe\n" + `{"level":"info","id":3,"type":"log"}` + "\n\x1b]0;title\a"))
	case "sleep":
		p.sleep(duration(first))
	case "await":
		for _, err := os.Stat(argument); err != nil && p.ctx.Err() == nil; _, err = os.Stat(argument) {
			p.sleep(10 * time.Millisecond)
		}
	case "grandchild":
		argv := Command("grandchild")
		grandchild := exec.Command(argv[0], argv[1:]...)
		grandchild.Stdout, grandchild.Stderr = os.Stdout, os.Stderr
		if err := grandchild.Start(); err != nil {
			die(err.Error())
		}
	case "linger":
		signal.Ignore(syscall.SIGTERM)
		p.lingers.Store(true)
	case "forget":
		p.conversation.forgotten = true
		p.conversation.save()
	case "stop":
		p.ending = ending{reason: api.StopReason(first)}
	case "limit":
		p.ending = ending{reason: api.StopOnError, status: 429, text: "Rate limit exceeded."}
		if first != "" {
			p.ending.text += " Try again in " + duration(first).String() + "."
		}
	case "error", "stall":
		p.ending = ending{reason: api.StopOnError, status: number, text: rest, stalled: name == "stall"}
	case "crash":
		die(cmp.Or(argument, "the fake agent crashed"))
	case "hang":
		sleepForever()
	default:
		die("unknown command " + strconv.Quote(command))
	}
}

func (p *play) say(text string) {
	p.answered = true
	p.voice.say(text)
}

// tool reports a call around run, and returns its output or its error.
func (p *play) tool(tool, argument string, run func() (string, error)) string {
	id := p.newID()
	p.voice.call(id, tool, argument)
	output, err := run()
	if err != nil {
		output += err.Error()
	}
	p.answered = false
	p.voice.result(id, tool, output, err != nil)
	return output
}

func (p *play) sleep(d time.Duration) {
	select {
	case <-time.After(d):
	case <-p.ctx.Done():
	}
}

func duration(text string) time.Duration {
	d, err := time.ParseDuration(text)
	if err != nil {
		die(err.Error())
	}
	return d
}

func shell(ctx context.Context, command string) (string, error) {
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", command)
	if runtime.GOOS == "windows" {
		cmd = exec.CommandContext(ctx, "cmd", "/c", command)
	}
	cmd.WaitDelay = 100 * time.Millisecond
	output, err := cmd.CombinedOutput()
	return string(output), err
}
