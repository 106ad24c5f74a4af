//go:build e2e && linux

package bench

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"legate/internal/api"
	"legate/internal/client"
)

func flowCosts(b *testing.B) []row {
	r := newRig(b)
	const calls = 200
	r.WriteFile("sends.js", fmt.Sprintf(`const {id} = await delegate("hi"), began = Date.now()
		for (let i = 0; i < %d; i++) await send(id, "hi")
		return Date.now() - began`, calls))
	daemon := client.New(r.Paths, api.Caller{Dir: r.Dir})
	defer daemon.Close()
	perCall := inTurn(5, func() float64 {
		took, err := strconv.ParseFloat(r.Done("run", "--permission", "readonly", "--flow", "sends.js").Text, 64)
		check(b, err)
		return took / calls
	}, func() float64 {
		child, began := r.Done("run", "--permission", "readonly", "hi"), time.Now()
		for range calls {
			turn, err := daemon.Send(b.Context(), child.ID, api.SendRequest{Message: "hi", Env: r.Environ()})
			check(b, err)
			_, err = daemon.Wait(b.Context(), api.WaitRequest{Turns: []api.TurnRef{turn.Ref()}}, nil)
			check(b, err)
		}
		return since(began) / calls
	})

	_, few, _ := r.each(100)
	flow, many, took := r.each(1000)
	resume := inTurn(3, func() float64 { return r.timed("All 1000 items", "legate", "resume", flow) / 1000 })
	growth := alone("Peak memory of `each` and the daemon, over 1,000 items", samples{many}, "MB")
	growth.other, growth.value, growth.unit = "100 items: "+samples{few}.in("MB"), many/few, "times as much"
	growth.result = number(growth.value) + " " + growth.unit
	resumed := alone("`legate resume` of that flow, which replays all its calls", resume[0], "s")
	return []row{
		comparison{"A `send` in a flow", perCall[0], "through the API", perCall[1]}.excess().atMost(5),
		growth.atMost(1.5),
		alone("`each` over 1,000 items", samples{took / 1000}, "s"),
		resumed.under(2),
	}
}

// each runs that flow over so many items, and returns its id, the peak megabytes and the milliseconds.
func (r *rig) each(items int) (id string, peak, took float64) {
	var list strings.Builder
	for i := range items {
		fmt.Fprintln(&list, "item", i)
	}
	r.stopDaemon()
	began := time.Now()
	id = r.Result("run", "--background", "--flow", "each", "--arg", "items="+list.String(), "!say "+answer).ID
	for r.Legate("wait", "--timeout", "200ms", id).Code == 3 {
		for _, process := range r.Running("serve-flow") {
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.PID)) // The flow may have ended.
			_, rest, _ := strings.Cut(string(status), "VmHWM:")
			var kibibytes float64
			_, _ = fmt.Sscan(rest, &kibibytes)
			peak = max(peak, kibibytes*1024/1e6)
		}
	}
	if peak == 0 {
		r.b.Fatal("the flow's process was never seen")
	}
	return r.Done("status", id).ID, peak + r.daemonMemory("VmHWM"), since(began)
}
