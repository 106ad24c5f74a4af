package sandbox

import (
	"flag"
	"testing"
)

func TestMain(m *testing.M) {
	RunHelper()
	_ = flag.Set("rapid.seed", "1") // the command line is parsed later
	m.Run()
}
