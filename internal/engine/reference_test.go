package engine_test

import (
	"os"
	"path/filepath"
	"testing"

	"legate/internal/api"
)

func TestAChildIsJoinedOnlyByAReferenceThatCanMeanNoOther(t *testing.T) {
	r := newRig(t)
	other := filepath.Join(filepath.Dir(r.dir), "other")
	must(t, os.Mkdir(other, 0o700))
	join := func(ref string) (api.Result, error) {
		return r.try(r.user, api.RunRequest{Task: "x", In: ref, Permission: "readonly"})
	}
	elsewhere := r.run(api.RunRequest{Task: "x", Name: "fix", Cwd: other})
	for _, ref := range []string{"fix", elsewhere.ID[:5]} {
		_, err := join(ref)
		r.wantRefusal(err, api.InvalidInput, elsewhere.ID)
	}
	joined, err := join(elsewhere.ID)
	must(t, err)
	equal(t, "the folder", r.wait(joined).Cwd, elsewhere.Cwd)

	reader := r.busy(r.user, api.RunRequest{Permission: "readonly"})
	r.ask("x")
	joined, err = join("last") // a child that only reads is no candidate
	must(t, err)
	r.wait(joined)
	r.stop(reader.ID)

	writer := r.busy(r.user, api.RunRequest{})
	r.ask("x")
	r.stop(writer.ID)
	_, err = join("last")
	r.wantRefusal(err, api.InvalidInput, writer.ID)

	own := r.ask("x")
	r.wait(r.start(api.Caller{Owner: "host", Dir: r.dir}, api.RunRequest{Task: "x"}))
	_, err = join("last")
	r.wantRefusal(err, api.InvalidInput, own.ID)

	namesake := r.run(api.RunRequest{Task: "x", Name: own.ID})
	_, err = join(own.ID)
	r.wantRefusal(err, api.InvalidInput, namesake.ID)
}
