package fleet

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"legate/internal/api"
)

func TestOnlyAnAbsentServerIsAwaitedWithoutEnd(t *testing.T) {
	connected, now := false, time.Now()
	p := patience{connected: func() bool { return connected }}
	after := func(wait time.Duration, err error) error {
		now = now.Add(wait)
		return p.judge(err, now)
	}
	silence := context.DeadlineExceeded
	if err := errors.Join(after(0, silence), after(day, silence)); err != nil {
		t.Errorf("an absent server gave %v", err)
	}
	connected = true
	if err := errors.Join(after(day, silence), after(maxStall-1, silence), after(0, nil), after(day, silence)); err != nil {
		t.Errorf("short stalls gave %v", err)
	}
	if err := after(maxStall, silence); !api.Is(err, api.AgentUnavailable) {
		t.Errorf("a long stall gave %v", err)
	}
	_ = after(0, nil)
	if err := after(0, &jetstream.APIError{Code: 503, ErrorCode: resourcesExceeded}); !api.Is(err, api.AgentUnavailable) {
		t.Errorf("a full store gave %v", err)
	}
	if err := after(0, ErrFenced); !errors.Is(err, ErrFenced) {
		t.Errorf("a fence gave %v", err)
	}
}

func TestAnAddressThatWouldShowItsPasswordIsRefused(t *testing.T) {
	for _, password := range []string{"a secret", "se/cret", "12/secret", "se,cret", "p@ss,secret", "se#cret"} {
		if err := checkAddress("nats://user:" + password + "@host:4222"); !api.Is(err, api.InvalidInput) || strings.Contains(err.Error(), "cret") {
			t.Errorf("%q gave %v", password, err)
		}
	}
	for _, address := range []string{"host", "token@host:4222", "tls://u:a%20secret@a:1, tls://u:p@ss@[::1]:2"} {
		if err := checkAddress(address); err != nil {
			t.Errorf("%q gave %v", address, err)
		}
	}
}

func TestAWriteInFlightIsWaitedOut(t *testing.T) {
	if err := (&jetstream.APIError{Code: 400, ErrorCode: 10164}); !passing(err) || isRefusal(err) {
		t.Error("a cluster's answer to two writes at once counts as final")
	}
}
