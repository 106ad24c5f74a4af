package proc

import "slices"

// WithEnv returns a launcher that puts an environment under each command's own.
func (start Launcher) WithEnv(env []string) Launcher {
	return func(command Command) (Process, error) {
		command.Env = slices.Concat(env, command.Env)
		return start(command)
	}
}
