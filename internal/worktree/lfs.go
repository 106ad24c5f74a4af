package worktree

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"legate/internal/files"
	"legate/internal/git"
	"legate/internal/sets"
)

// deliverLargeFiles copies the Git LFS objects that the new commits point to
// from the child's repository to the user's, without which they cannot be pushed.
func (r *replay) deliverLargeFiles() (notes []string, err error) {
	storage := files.Absolute(r.repo.Common, cmp.Or(r.user.config.Get("lfs.storage"), "lfs"))
	var missing []string
	for _, c := range r.written {
		if r.inPlace() || !c.After.IsFile() || r.convert.attributes[c.Path]["filter"] != "lfs" {
			continue
		}
		pointer, _, err := r.store.Text(c.After.ID)
		if err != nil {
			return nil, err
		}
		_, rest, _ := strings.Cut(string(pointer), "\noid sha256:")
		sum, _, _ := strings.Cut(rest, "\n")
		if !git.IsID(sum) {
			continue
		}
		name := filepath.Join("objects", sum[:2], sum[2:4], sum)
		if err := copyVerified(r.Path, filepath.Join(".git", "lfs", name), filepath.Join(storage, name), sum); errors.Is(err, fs.ErrNotExist) {
			missing = append(missing, c.Path)
		} else if err != nil {
			return nil, fmt.Errorf("copy the LFS object of %s: %w", c.Path, err)
		}
	}
	if len(missing) > 0 {
		notes = append(notes, "neither repository has the LFS content of "+listed(sets.Sorted(missing)))
	}
	return notes, nil
}

// copyVerified copies a file below root to a target that does not exist yet, if it has the given SHA-256.
func copyVerified(root, name, target, sum string) error {
	if files.Exists(target) {
		return nil
	}
	folder, err := os.OpenRoot(root)
	if err != nil {
		return err
	}
	defer func() { _ = folder.Close() }()
	reader, err := folder.OpenFile(name, os.O_RDONLY|files.OpenFlags, 0)
	if err != nil {
		return err
	}
	defer func() { _ = reader.Close() }()
	if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
		return err
	}
	draft, err := os.OpenFile(target+".tmp", os.O_WRONLY|os.O_CREATE|os.O_TRUNC|files.OpenFlags, 0o666)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	digest := sha256.New()
	_, err = io.Copy(io.MultiWriter(draft, digest), reader)
	if err := cmp.Or(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if hex.EncodeToString(digest.Sum(nil)) != sum {
		return errors.New("its content does not match its name")
	}
	return os.Rename(draft.Name(), target)
}
