//go:build unix && !linux && !darwin

package files

func birthTime(string) int64 { return 0 }
