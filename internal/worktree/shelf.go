package worktree

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
)

// Shelf returns the folder, which may not exist yet, that holds the stores of
// all checkouts of a repository that are made with these paths hidden. Git
// works in such a checkout only for a process that can read it.
func (d *Depot) Shelf(root string, hidden []string) string {
	return d.storeDir(shelfName(root, stampOf(root).File, withheldIn(root, hidden)))
}

// shelfName is the same for two children only if they have the same folder, and may see the same files in it.
func shelfName(key string, folder fileID, withheld []string) string {
	sum := sha256.Sum256(fmt.Append(nil, key, folder.Inode, folder.Born, withheld))
	return fmt.Sprintf("%x", sum[:8])
}

// withheldIn returns the hidden paths that lie in a folder, from that folder.
func withheldIn(folder string, hidden []string) (names []string) {
	for _, path := range sorted(hidden) {
		if name, err := filepath.Rel(folder, path); err == nil && isPlainPath(filepath.ToSlash(name)) {
			names = append(names, filepath.ToSlash(name))
		}
	}
	return names
}
