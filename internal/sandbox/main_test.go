package sandbox

import "testing"

func TestMain(m *testing.M) {
	RunHelper()
	m.Run()
}
