// Package drivertest has fake agents, and one suite that every driver must pass.
//
// A fake agent speaks ACP, Claude Code's or Codex's protocol, and answers a
// message with the message. Commands in the message script it instead. Each
// starts with "!" after a space or at the start of a line, and runs to the
// next command or the end of the line:
//
//	Fix it !usage 10 0 5 !write a.txt hello !sleep 2s !say done
//
// If no command adds to the answer, it is the message without its commands, or
// else "ok". What was said before a tool call is narration.
//
// Commands that add to the answer:
//
//	!say TEXT         the text, in which \n is a newline; "!say" alone gives an empty answer
//	!message          the whole message as it arrived
//	!size             the message's length in bytes
//	!history          the conversation's earlier messages, one a line; they outlive the process
//	!settings         what the driver passed, as the JSON of [Settings]
//	!env NAME         the variable's value
//	!pid              the agent's process id
//	!stream N         N updates of one "x" each
//	!long N           N times "x" in one update
//	!sh COMMAND       the output of the system's shell, run as a tool call
//	!ask QUESTION     "answer: " and the user's answer, or "declined"
//	!approve TOOL ARG "approved" or "denied"; TOOL is bash with a command, or edit with a path
//	!steered          waits for a message to join the turn, and gives it (not in ACP)
//
// Commands that do other work:
//
//	!think TEXT       a thought
//	!tool COMMAND     a call of the shell tool that runs nothing
//	!huge N           a tool call with N bytes of output on one line
//	!write PATH TEXT  writes a file with the edit tool, which may fail
//	!usage IN CACHED OUT [USD]  reports tokens; without it a turn uses none
//	!retry STATUS     says that it is retrying after that HTTP status
//	!noise            lines that are not protocol
//	!sleep DURATION   waits, until interrupted at the latest
//	!await PATH       waits likewise for a file to exist
//	!grandchild       leaves a process that holds the agent's output
//	!linger           the process will ignore the end of its input, and SIGTERM
//	!forget           the conversation cannot be loaded again
//
// Commands that end the turn:
//
//	!stop REASON      max_tokens or refusal
//	!limit [DURATION] a rate limit, which says when it lifts if that is given
//	!error STATUS TEXT  a provider's error; STATUS may be 0
//	!stall STATUS TEXT  reports that error and never completes (ACP has no way, so there it is !error)
//	!crash [TEXT]     writes to stderr and exits with status 3
//	!hang             never ends, even when interrupted
//
// Commands that take another, without its "!":
//
//	!if NAME COMMAND      only where the variable is set; also NAME=value
//	!unless NAME COMMAND  only where it is not
//	!next COMMAND         at the start of the conversation's next turn; "!next next …" is the one after
//
// A fake keeps its conversations in the folder that FAKE_AGENT_STATE names,
// else in the temporary folder. It offers the models "small" (the default) and
// "large" in ACP, and the efforts "low" and "high". It appends each message,
// as a line of JSON, to the file that FAKE_AGENT_LEDGER names. In ACP it opens
// no session until it is told to use the login that FAKE_AGENT_LOGIN names, if any.
package drivertest
