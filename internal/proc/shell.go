package proc

import "runtime"

// Shell returns the arguments that run a command line, with its errors in its output.
func Shell(command string, env []string) []string {
	if shell, err := LookPath("bash", env); err == nil {
		return []string{shell, "-c", "exec 2>&1; " + command}
	}
	if runtime.GOOS == "windows" {
		return []string{"cmd", "/c", "(" + command + ") 2>&1"}
	}
	return []string{"/bin/sh", "-c", "exec 2>&1; " + command}
}
