package files

import "os"

// StampOf follows no link at the end of the path.
func StampOf(path string) Stamp {
	info, err := os.Lstat(path)
	if err != nil {
		return Stamp{}
	}
	at := info.ModTime().UnixNano()
	return Stamp{Size: info.Size(), Modified: at, Changed: at, Mode: info.Mode()}
}

// Readable reports whether this process may read a file.
func Readable(path string) bool {
	file, err := os.Open(path)
	return err == nil && file.Close() == nil
}

// OpenFlags has nothing to add on Windows.
const OpenFlags = 0
