stage-report(1)

# NAME

stage-report - what was read, changed and denied in a view, and by which program

# SYNOPSIS

*stage report* [*--format* table|json|csv|html|otlp] [*--json*] [*-o* _FILE_]
\[*--run* _ID_] [*--rule* _ID_] [*--op* _OP_] [*--events*] [*--all*] [*--home*]
\[*--fail-on* _RULE_] [_PATH_...]

*stage report* *--from* _FILE_... | *--all-stages* [_OPTIONS_]

*stage watch* [*--all*] [*--json*] [*--follow*]

*stage policy show* [*--json*] [_POLICY FLAGS_]

*stage policy check* [*--json*] [_POLICY FLAGS_] _PATH_...

*stage policy suggest* [*--run* _ID_] [*--json*]

# stage report

Reports on all runs of the stage, mounted or not. The table fits a screen:
denials and warnings with rule, program and time; changes; reads by directory;
who applied or undid what; and what could not be observed. The denials and
warnings include those in a sandbox's *$HOME*, as _~/PATH_, and JSON has all of
that directory under _home_, shaped as the top level is. Nothing outside these
views is observed.

_PATH_...
	Only what is at or under these paths. Rule totals are not narrowed.

*--format* table|json|csv|html|otlp
	Without it, the ending of the *-o* file decides, else it is a table. CSV
	has a row for each path and operation. HTML is one file that needs no
	network, and holds the diff too, less the contents of files under a *warn*
	or *ask* rule. *otlp* is the events as OpenTelemetry logs: see *stage-otlp*(7).

*--json*
	The same as *--format json*.

*--own*
	What your own programs did in a view of *stage run* or *stage path*, which
	is in no other report.

*-o*, *--output* _FILE_
	Write to _FILE_.

*--run* _ID_
	Only this run, as *stage log* names it, or *last*. Runs that shared a
	mount share their counters, and the report says so.

*--rule* _ID_
	Only hits on this rule, such as fs.deny.0, or on a class, such as fs.warn.
	fs.stage is every changing operation. May be repeated.

*--op* _OP_
	Only this operation; *rename* is both of its halves. May be repeated.

*--events*
	List the events: instead of the table or the CSV rows, or as _events_ in
	JSON.

*--all*
	List every path in the table, in full.

*--home*
	Report on *$HOME* instead of the workspace. A _PATH_ is then one such as
	_~/.cache_. The counters are in _home.db_, beside _catalogue.db_.

*--fail-on* _RULE_
	After the report, exit 6 if a path under this rule or class was opened,
	changed or refused. A stricter rule on the same path does not hide it, and
	a lookup alone counts only where opens were not observed. fs.guard is a
	guarded change, staged or committed, fs.stage any change, and net a refused
	host. Of the other options, only *--run* narrows it. May be repeated.

Names are untrusted. Control characters and stray bytes are written as escapes,
and in CSV a name that a spreadsheet would take for a formula gets a leading
apostrophe. JSON is the format that keeps every name exact.

## Many tasks

*--from* _FILE_...
	Report on these packs and bundles instead, each as a task; see
	*stage-pack*(1), also for *--max-size*, *--max-count* and *--max-ratio*. A
	directory stands for the files under it that end in .pack, .tar.gz, .tgz or
	.json. A task has the name that *pack --task* gave it, else its file's.

*--all-stages*
	Report on each stage of the workspace as a task.

The report says which tasks read a secret, were refused something, or changed a
guarded file; a path in $HOME starts with ~. The table lists only those, unless *--all* is given. *--rule* and
*--op* narrow it. A damaged input is named and not counted, and the exit code is
then 1, unless *--fail-on* makes it 6.

CSV has a row for each task, path and operation: _task_, _path_, _op_, the
counters, _rule_, and _finding_, which is read_secret, refused, changed_guarded
or empty. A guarded change has the operation "change", and a refused host the
operation "connect".

JSON has _tasks_, each with _task_, _source_, _runs_, _exit_code_, and a list of
_path_ and _rules_ for each finding; _summary_, the number of tasks with each;
_paths_, _home.paths_ and _rules_, summed over the tasks; _tasks_by_path_;
_damaged_, each with _source_ and _reason_; and _not_observed_.

# COUNTERS

There is a set for each path and operation, and for each rule.

_hits_
	Requests; always _allowed_ + _denied_.

_denied_
	Refused by a rule.

_allowed_
	The others; always _succeeded_ + _failed_.

_effects_, _uncertain_effects_
	Changing operations that succeeded, and those that were allowed and failed.

_bytes_read_, _bytes_written_
	Bytes handed to, and taken from, the kernel.

The operations are:

```
lookup getattr setattr access readlink open create read write opendir
readdir mknod mkdir unlink rmdir symlink link rename_from rename_to
getxattr listxattr setxattr removexattr fallocate
```

*copy_file_range*(2) counts as a read and a write, and an open with O_TRUNC is an
effect. Past 2,000,000 paths in one mount, further requests count in
_overflow_hits_; rule totals, changed paths and paths under a rule stay exact.

With *--observe fast*, the default of *stage mount* and *run*, every request that
the kernel sends is counted. That includes every open, change and denial, and
every lookup of a path under a *deny*, *ask* or *warn* rule; the kernel may answer
other lookups, stats and re-reads from its cache. With *--observe exact* it caches
no names or attributes, and no data from one open to the next.

*--observe light* counts every change, every denial and every lookup of a path under
a rule, but no _open_, _opendir_ or _read_ that was neither denied nor asked about.
An open with O_TRUNC counts as a _setattr_. Each report says so. In JSON, _open_,
_read_ and _bytes_read_ are null; in CSV, _bytes_read_ is empty. A report that also
covers runs in another mode has the opens and reads of those. *policy suggest*
refuses such a run.

If a server is killed, at most its last second is missing, and the report says
that the run ended abruptly.

# EVENTS

Each hit on a *deny*, *ask*, *readonly* or *warn* rule is an event, once for each
rule that it is credited to; so are each path's first read and first change in a
run. An event has the time, path, operation, verdict (denied, warned or allowed),
rule, process id and program.

The process id is the one outside any sandbox. The program is the name that the
process runs under, as *ps*(1) shows it; a process can choose that name. Both are
null for a request that the kernel makes by itself.

# JSON

_paths_
	Path, then operation, then counters. The root is "".

_path_bytes_
	Only if a name is not UTF-8: its key in _paths_, and its bytes as numbers.

_rules_
	Id, then counters, for the rules that were hit.

_observe_
	"light" if any run was, "exact" if every run was, else "fast"; null without
	a run.

_overflow_hits_, _dropped_events_, _not_observed_
	What is missing; the last as sentences.

_runs_
	Each with _id_, _kind_, _command_, _started_unix_ms_, _ended_unix_ms_,
	_state_, _exit_code_ and _overlapping_.

_ledger_
	Each apply, land, sync, discard, restore and undo, with _time_unix_ms_, _user_,
	_action_, _summary_ and _paths_.

_events_
	With *--events*: each with _time_unix_ms_, _path_, _op_, _verdict_,
	_outcome_, _rule_, _first_ ("read", "change" or null), _pid_, _program_ and
	_run_.

_stage_, _workspace_
	What the report is of.

# stage watch

Prints events as they happen, until the stage is unmounted. In a terminal it
first waits for the stage to be mounted. A slow or stopped watcher never slows the
view: it is told how many events it missed, and *stage report --events* still has
them.

It is also where *ask* rules are answered. A question names program, operation and
path, and takes one line of standard input; the oldest is answered first.

*o*, *once*, *y*, *yes*
	Allow this request; for an open, also the use of that open file.

*f*, *file*, *a*, *always*
	Allow this path until the stage is unmounted.

*r*, *rule*
	Allow all under this rule until the stage is unmounted.

*n*, *no*
	Deny this request.

With several watchers, the first answer counts. Waiting requests are denied after
60 seconds, and when the last watcher ends.

It shows each host that a live run was refused, once, and asks whether to allow it
until the run ends: *y* or *n*. The request does not wait; the program's next one
succeeds. A host that is shown without a port is allowed on all. These questions
go after those about files, and a *y* that was piped in ahead answers either kind.

*--json*
	One object a line. Its _type_ is "event", with an event's keys; "ask", with
	_id_, _path_, _op_, _rule_, _pid_ and _program_; "answer", with _id_ and
	_allowed_; "dropped", with the number _dropped_; "host_refused", with _run_,
	_host_, _reason_ and _asks_; or "host_answer", with _run_, _host_ and _allowed_.

*--all*
	Follow every stage of the workspace until interrupted, and name the stage
	on each line. One that starts later is found within a moment; its questions
	wait for that. In JSON each object has *stage*.

*--follow*
	Wait for the stage to be mounted, and again after each unmount.

# stage policy show

Lists the rules in force, each with its id and the file and line that it came
from. For a mounted stage those are the rules of its view. With any of the policy
flags, they are the rules that a mount with those flags would have. Then it lists
the paths that guards hold because a symlink or a setting leads to them.

*--policy* _FILE_, *--no-default-policy*, *--deny*, *--ask*, *--readonly*, *--warn*, *--allow*, *--guard* _PATTERN_
	See *stage-policy*(5).

*--json*
	_rules_, each with _id_, _class_, _pattern_, _source_ and _line_; and
	_followed_, each with _path_, _rule_ (an id) and _guard_reason_.

# stage policy check

Gives the verdict for each _PATH_ under the same rules: a line for each rule of the
winning class, and for each *guard* that holds it. The path need not exist;
end it with a slash to mean a directory. It takes the flags of
*policy show*.

*--json*
	_paths_, each with _path_, _verdict_ (a class, or "none"), _readonly_,
	_guarded_ and _rules_; and _guard_reason_ if its name alone is not guarded.

# stage policy suggest

Prints the tightest policy under which the observed work passes again. The highest
directories that were only read become *readonly*. Secrets, which are what *warn*
rules match, become *deny* unless they were touched: a whole pattern if nothing
under it was, else each file that was not. The last run's own rules are kept. A
directory that a hard link was made from stays writable.

*--run* _ID_
	Draw on this run only.

*--json*
	Changes nothing; the policy is JSON anyway.

# EXIT STATUS

0
	Done, whatever the verdicts.

1
	An error, such as an unknown run, or nothing to watch or draw on.

2
	Wrong usage, or an invalid policy.

6
	*report --fail-on* found what it was asked to look for.

# ENVIRONMENT

_XDG_CONFIG_HOME_
	Holds _stage/policy.json_.

_PAGER_
	Shows the tables of *--events* and *--all* on a terminal.

_NO_COLOR_
	Turns colour off, unless *--color* asks for it.

# FILES

_catalogue.db_, in the stage's directory, is the SQLite database behind these
verbs. _docs/reports.md_ describes its tables.

# SEE ALSO

*stage*(1), *stage-policy*(5), *stage-mount*(1), *stage-run*(1)
