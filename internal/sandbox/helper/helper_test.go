package helper

import (
	"flag"
	"fmt"
	"testing"

	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") } // the command line is parsed later

func TestAnOrderArrivesWholeOrNotAtAll(t *testing.T) {
	text := rapid.StringMatching(`[^\x00]{0,8}`)
	rapid.Check(t, func(t *rapid.T) {
		sent := Order{Argv: rapid.SliceOfN(text, 1, 3).Draw(t, "argv"), Env: rapid.SliceOfN(text, 0, 3).Draw(t, "env")}
		if rapid.Bool().Draw(t, "landlock") {
			bits := rapid.SliceOfN(rapid.Uint64(), 3, 3).Draw(t, "bits")
			sent.Landlock = &Ruleset{bits[0], bits[1], bits[2], rapid.MapOfN(text, rapid.Uint64(), 0, 3).Draw(t, "rules")}
		}
		show := func(o Order) string { return fmt.Sprintf("%q %q %v", o.Argv, o.Env, o.Landlock) }
		data := sent.Bytes()
		if got, err := parse(split(data)); err != nil || show(got) != show(sent) {
			t.Fatalf("got %s, %v", show(got), err)
		}
		if got, err := parse(split(data[:rapid.IntRange(0, len(data)-1).Draw(t, "cut")])); err == nil {
			t.Fatalf("a part was taken for %s", show(got))
		}
	})
}
