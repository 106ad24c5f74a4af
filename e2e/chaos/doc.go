// Package chaos tests the legate binary under faults: killed processes, a full
// disk, stalled readers, and input at and past each stated limit.
//
// In TestChaos, callers hold conversations (talk) and take work from a task to
// its landing (plots, told by a story), while a user edits and commits (project)
// and faults strike. Then the checker looks at the messages (audit), the files
// (losses) and the processes (leaks). Planted faults show that it can fail.
package chaos
