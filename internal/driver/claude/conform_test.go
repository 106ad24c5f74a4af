package claude

import (
	"testing"

	"legate/internal/driver/drivertest"
)

func TestMain(m *testing.M) {
	drivertest.RunHelper()
	m.Run()
}

var fake = drivertest.Fake("claude", New)

func TestConforms(t *testing.T) { drivertest.Conform(t, fake) }

func TestWithstandsFaults(t *testing.T) { drivertest.Withstand(t, fake) }

func TestCodeBuddyConforms(t *testing.T) {
	drivertest.Conform(t, drivertest.Fake("codebuddy", New))
}
