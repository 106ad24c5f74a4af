//go:build e2e

package dashboard_test

import (
	"fmt"
	"net"
	"os/exec"
	"strings"
	"testing"

	"legate/internal/api"
)

func TestPlaceATaskOnAWorker(t *testing.T) {
	caller, machine := newWorld(t), newWorld(t)
	keep := func(cmd *exec.Cmd) {
		check(t, cmd.Start())
		t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	}
	// The port is below those that the system hands out, and the network is this package's own.
	const address = "127.0.0.1:4222"
	keep(caller.Command("nats-server", "--jetstream", "--store_dir", t.TempDir(), "--addr", "127.0.0.1", "--port", "4222"))
	caller.Eventually("the server", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	caller.Config(fmt.Sprintf("nats: {url: nats://%s}", address))
	keep(machine.Command("legate", "worker", "--nats", "nats://"+address, "--name", "build-7", "--label", "linux,gpu", "--slots", "4"))
	caller.Eventually("the worker", func() bool { return strings.Contains(caller.Legate("agents").Stdout, "build-7") })

	p := open(t, newLink(caller)+"#/agents")
	p.click(".card header", "Worker build-7") // which scrolls to it
	p.see(".card header", "0 of 4 slots busy")
	p.see(".card header .tag", "gpu")
	p.picture("worker-agents")

	caller.Result("run", "--background", "--on", "gpu", "!await "+caller.Path("never"))
	p.see(".card header", "1 of 4 slots busy")

	p.click("#new-task", "")
	p.fill("dialog [name=task]", "Build it elsewhere")
	p.fill("dialog [name=on]", "b")
	p.picture("worker-task")
	p.click("dialog button", "Start")
	p.see(".markdown", "Build it elsewhere")
	p.see(".facts", "build-7")
	p.picture("worker-child")
	if child := caller.Result("status", p.childID()); child.Machine != "build-7" || child.State != api.Done {
		t.Errorf("the child is %+v", child)
	}
	p.click(".bar a", "Children")
	p.see(".row .who", "fake on build-7")
	p.picture("worker-overview")
}
