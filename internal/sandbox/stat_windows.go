package sandbox

import "os"

func isPrivate(os.FileInfo) bool { return false }

func stamp(string) string { return "" }

func userWrites(string) bool { return false }
