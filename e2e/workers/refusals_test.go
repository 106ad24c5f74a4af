//go:build e2e

package workers

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"legate/e2e/harness"
	"legate/internal/api"
)

func TestTurnEndsWhenTheServerRefusesItsResult(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	kill(f.server)
	f.settings = []string{"-c", f.WriteFile(filepath.Join(f.Root, "nats.conf"), "max_payload: 65536")}
	f.startServer()
	f.addWorker("box")
	result := f.Result("run", "--on", "any", "!sh head -c 80000 /dev/urandom > large.bin !say made it")
	f.want(result, api.Failed, api.AgentUnavailable, "made it")
}

// limitLog bounds the messages that the server keeps of all attempts, as an operator can. -1 is no bound.
func (f *fleet) limitLog(messages int64) {
	conn, err := nats.Connect(f.url)
	must(f.t, err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	must(f.t, err)
	log, err := js.Stream(f.t.Context(), "LEGATE_LOG")
	must(f.t, err)
	config := log.CachedInfo().Config
	config.Discard, config.MaxMsgs = jetstream.DiscardNew, messages
	_, err = js.UpdateStream(f.t.Context(), config)
	must(f.t, err)
}

func TestTurnsEndWhileTheServerIsFull(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	gate := filepath.Join(f.addWorker("box", "--slots", "1").Root, "gate")
	running := f.working("!tool x !await " + gate)
	f.limitLog(1)
	f.WriteFile(gate, "")
	f.want(f.Result("wait", running.ID), api.Failed, api.AgentUnavailable)
	unclaimed := f.Result("run", "--on", "any", "task")
	if f.want(unclaimed, api.Failed, api.AgentUnavailable); !strings.Contains(unclaimed.Error.Message, "room") {
		t.Errorf("the error is %v", unclaimed.Error)
	}

	f.limitLog(-1)
	f.want(f.Result("send", unclaimed.ID, "!say again"), api.Done, "", "again")
}

func TestRolesMissingFallbackIsANotice(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	f.addWorker("box")
	f.WriteFile(filepath.Join(f.Paths.Config, "roles/builder.md"), "---\ndescription: d\nfallback: nobody\n---\nBuild.")
	if result := f.Done("run", "--on", "any", "--role", "builder", "task"); !strings.Contains(fmt.Sprint(result.Notices), "nobody is left out") {
		t.Errorf("the notices are %v", result.Notices)
	}
}

func TestSteeringBringsNoSecretToAWorker(t *testing.T) {
	t.Parallel()
	const secret = "callers-own-0123456789"
	f := newFleet(t)
	f.Setenv("DEPLOY_TOKEN", secret)
	m := f.newMachine("box", nil)
	m.Config(fmt.Sprintf("agents: {cc: {type: claude, command: [%q, claude]}}", harness.Build(t, "legate/internal/driver/drivertest/cmd/fakeagent")))
	f.start(m, (*exec.Cmd).Start)
	turn := f.working("!tool x !steered", "--agent", "cc")
	if refusal := f.Refusal("send", turn.ID, "--now", "use "+secret); !strings.Contains(refusal.Message, "DEPLOY_TOKEN") {
		t.Errorf("got %+v", refusal)
	}
	f.want(f.Result("send", turn.ID, "--now", "use the token"), api.Done, "", "use the token")
	must(t, filepath.WalkDir(m.Paths.State, func(path string, _ os.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), secret) {
			t.Errorf("%s holds the secret", path)
		}
		return err
	}))
}
