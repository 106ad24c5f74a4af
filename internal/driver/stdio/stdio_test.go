package stdio

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/proc"
)

func init() { _ = flag.Set("rapid.seed", "1") } // The command line can still give another.

func TestReadLineSplitsAnyInput(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		input := rapid.StringOfN(rapid.SampledFrom([]rune("aaaaaaaaaaaaé\r\n")), 0, 300, -1).Draw(t, "input")
		limit := rapid.IntRange(1, 100).Draw(t, "limit")
		reader := bufio.NewReaderSize(strings.NewReader(input), 16)
		for want := range strings.Lines(input) {
			line, err := readLine(reader, limit)
			if errors.Is(err, errLineTooLong) != (len(want) > limit) || len(want) <= limit && string(line) != want {
				t.Fatalf("got %q, %v, want %q", line, err, want)
			}
			if err != nil {
				return
			}
		}
	})
}

func FuzzParseLine(f *testing.F) {
	f.Add("\ufeff{\"a\":1}\r\n")
	f.Add(`{"a":` + strings.Repeat("[", 20000))
	f.Add(`note {"a":"\ud800"} and more`)
	f.Fuzz(func(t *testing.T, line string) {
		message, ok := parseLine([]byte(line))
		if clean := strings.HasPrefix(line, "{") && json.Valid([]byte(line)); clean && !ok || ok && !message.IsObject() {
			t.Errorf("got %q, %v", message.Raw, ok)
		}
	})
}

// deaf is a process that never reads its input, and whose output the test writes.
type deaf struct {
	proc.Process
	output *io.PipeReader
	writes *io.PipeWriter
	done   chan struct{}
	close  sync.Once
}

func startDeaf(t *testing.T) (*Link, *deaf) {
	p := &deaf{done: make(chan struct{})}
	p.output, p.writes = io.Pipe()
	link, err := Start(func(proc.Command) (proc.Process, error) { return p, nil }, proc.Command{}, "deaf", "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(link.Close)
	link.ListenRPC(func(_ *Turn, in Incoming) { in.Refuse() })
	return link, p
}

func (p *deaf) Stdin() io.WriteCloser { _, unread := io.Pipe(); return unread }
func (p *deaf) Stdout() io.Reader     { return p.output }
func (p *deaf) Stderr() string        { return "" }
func (p *deaf) Done() <-chan struct{} { return p.done }
func (p *deaf) Err() error            { return nil }

func (p *deaf) Close() {
	p.close.Do(func() {
		_ = p.output.Close()
		close(p.done)
	})
}

func TestAnAgentThatNeverReadsBlocksNothing(t *testing.T) {
	link, process := startDeaf(t)
	expired, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	if _, err := link.Call(expired, "initialize", nil); !api.Is(err, api.Timeout) {
		t.Errorf("got %v, want a timeout", err)
	}
	go func() {
		_, _ = io.WriteString(process.writes, strings.Repeat(`{"id":1,"method":"m"}`+"\n", maxUnread+1))
	}()
	if _, err := link.Call(t.Context(), "initialize", nil); err == nil || !strings.Contains(err.Error(), "unread") {
		t.Errorf("got %v, want the unread messages named", err)
	}
}

func TestALinePastTheLimitEndsTheAgent(t *testing.T) {
	link, process := startDeaf(t)
	go func() {
		for piece := make([]byte, 1<<20); ; {
			if _, err := process.writes.Write(piece); err != nil {
				return
			}
		}
	}()
	if _, err := link.Call(t.Context(), "initialize", nil); !api.Is(err, api.LimitExceeded) {
		t.Errorf("got %v", err)
	}
	<-process.Done()
}

func TestAnAgentThatClosesItsOutputIsQuoted(t *testing.T) {
	link, process := startDeaf(t)
	go func() {
		_, _ = io.WriteString(process.writes, "usage: deaf [flags]\n\n")
		_ = process.writes.Close()
	}()
	if _, err := link.Call(t.Context(), "initialize", nil); !api.Is(err, api.AgentExited) || !strings.Contains(err.Error(), "usage: deaf") {
		t.Errorf("got %v", err)
	}
}

func TestServerTools(t *testing.T) {
	for _, tc := range []struct {
		set         api.ToolSet
		allow, deny []string
	}{
		{api.ToolSet{}, nil, nil},
		{api.ToolSet{Allow: []string{"read"}}, []string{}, nil},
		{api.ToolSet{Allow: []string{"mcp__s__*", "mcp__s__a"}}, nil, nil},
		{api.ToolSet{Allow: []string{"mcp__*"}, Deny: []string{"mcp__s__b", "bash"}}, nil, []string{"b"}},
		{api.ToolSet{Allow: []string{"mcp__s__a", "mcp__*__get_*", "mcp__other__c"}}, []string{"a", "get_*"}, nil},
	} {
		allow, deny := ServerTools(tc.set, "s")
		if !slices.Equal(allow, tc.allow) || (allow == nil) != (tc.allow == nil) || !slices.Equal(deny, tc.deny) {
			t.Errorf("%+v gave %#v and %#v", tc.set, allow, deny)
		}
		if allow, deny := ServerTools(tc.set, driver.DelegationServer); allow != nil || deny != nil {
			t.Errorf("%+v limits delegation to %q and %q", tc.set, allow, deny)
		}
	}
}

func TestKeyNoticeNeedsAKeyAndALogin(t *testing.T) {
	login := filepath.Join(t.TempDir(), "login.json")
	keyed := Program{Name: "agent", CallerEnv: []string{"KEY=secret"}}
	if notices := keyed.KeyNotice(login, "KEY"); notices != nil {
		t.Errorf("with no login: %v", notices)
	}
	if err := os.WriteFile(login, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if notices := fmt.Sprint(keyed.KeyNotice(login, "OTHER", "KEY")); !strings.Contains(notices, "KEY_OVERRIDES_LOGIN KEY is set") || strings.Contains(notices, "secret") {
		t.Errorf("with both: %v", notices)
	}
	keyed.Env = []string{"KEY="}
	if notices := keyed.KeyNotice(login, "KEY"); notices != nil {
		t.Errorf("with the key cleared for the agent: %v", notices)
	}
}
