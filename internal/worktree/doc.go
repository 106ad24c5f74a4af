// Package worktree keeps a child's work safe, and brings it to the user.
//
// Each of the user's folders has a store (package objects), which holds the
// snapshots (package snapshot) of that folder and of its children's checkouts. With
// B the checkout's base, U the user's files and C the child's, one merge serves all:
//
//	apply  writes merge(B, U, C) to the user's folder, and then B is C
//	sync   writes merge(B, C, U) to the checkout, with its conflicts, and then B is U
//	undo   writes merge(after, U, before) to the user's folder
//
// Ship replays the child's commits by the same merge. Every write (package disk)
// goes through a journal, which the next command finishes or rolls back after a crash.
//
// A child can make git run any command in a repository that it may write. So
// git runs in a checkout's repository only through the confined launcher, and
// what it prints there is not trusted. In the user's repository only commands
// run that execute nothing the repository names.
package worktree
