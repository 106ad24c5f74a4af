package local

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/engine"
	"legate/internal/files"
)

// shown lists what a child may read of legate's state: the folders of its tree
// and of the children that it forks or was told of, and the checkout that it works in.
func (r *Runner) shown(job *engine.Job) []string {
	var folders []string
	for _, id := range append(r.othersShown(job), job.ID) {
		folders = append(folders, r.paths.Work(id), r.paths.Records(id))
	}
	for _, skill := range job.Skills {
		if files.Inside(skill.Source, r.paths.State) { // on a worker, they are unpacked there
			folders = append(folders, filepath.Dir(skill.Source))
		}
	}
	if root := files.RepoRoot(job.Dir); files.Inside(root, files.Resolve(r.paths.State)) {
		folders = append(folders, root)
	}
	if job.GitStore != "" {
		folders = append(folders, job.GitStore)
	}
	return folders
}

func (r *Runner) othersShown(job *engine.Job) []string {
	ids := slices.Concat(job.Lineage, r.mentionedEarlier(job.ID), job.Mentioned)
	if fork := job.Child.Fork; fork != nil && fork.Source != api.ForkParent {
		ids = append(ids, fork.Source)
	}
	return ids
}

// shelves lists the folders without which git fails in the worktrees of the child's
// project and of its own children. They hold nothing that is hidden from it.
func (r *Runner) shelves(job *engine.Job) func(hidden []string) []string {
	if job.Shelf == nil || !job.Delegate && len(r.othersShown(job)) == 0 {
		return nil
	}
	shelf, project, own := job.Shelf, job.Project, files.RepoRoot(job.Dir)
	return func(hidden []string) []string { return []string{shelf(project, hidden), shelf(own, hidden)} }
}

// mentionsFile lists the children whose files a child's messages have named, so that a resume still shows them.
func (r *Runner) mentionsFile(child string) string {
	return filepath.Join(r.paths.Records(child), "mentioned")
}

func (r *Runner) mentionedEarlier(child string) []string {
	text, _ := os.ReadFile(r.mentionsFile(child)) // most children have none
	return strings.Fields(string(text))
}

// unseen returns the children that the job names, and that its earlier processes could not see.
func (r *Runner) unseen(job *engine.Job) []string {
	if len(job.Mentioned) == 0 {
		return nil
	}
	seen := slices.Concat(job.Lineage, r.mentionedEarlier(job.ID))
	return slices.DeleteFunc(slices.Clone(job.Mentioned), func(id string) bool { return slices.Contains(seen, id) })
}

func (r *Runner) keepMentions(job *engine.Job) error {
	added := r.unseen(job)
	if len(added) == 0 {
		return nil
	}
	return files.Write(r.mentionsFile(job.ID), []byte(strings.Join(append(r.mentionedEarlier(job.ID), added...), "\n")))
}
