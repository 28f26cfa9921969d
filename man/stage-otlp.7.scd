stage-otlp(7)

# NAME

stage-otlp - a stage's events as OpenTelemetry logs

# SYNOPSIS

*stage run* *--otlp* _URL_|*env* [*--otlp-wait* _DURATION_] *--* _CMD_...

*stage report* *--format otlp* [*-o* _FILE_]

# DESCRIPTION

Both give the events of *stage-report*(1), in the workspace and in the home
directory, and a record for the start and the end of each run.
They hold the names of files and programs, but no contents and
no command line. Nothing is sent without *--otlp*, whatever the environment
says.

*--otlp* _URL_|*env*
	Send the records by OTLP/HTTP while the run goes on. _/v1/logs_ is added to
	the path of _URL_ unless it ends so. With *env*, the URL comes from the
	variables below. The sender is outside the sandbox, so the command needs
	no network for it.

*--otlp-wait* _DURATION_
	When the command has ended, go on sending for at most this long. The default
	is 3s. A collector that cannot be reached then is not waited for.

*stage report --format otlp* writes one request a line, in JSON. That is what a
collector's _otlpjsonfile_ receiver reads, and each line can be posted to
_/v1/logs_ as it is. The report's filters narrow it.

# DELIVERY

Events are read back from the stage's records, about a second after they
happen. They wait on disk while the collector is slow or away, and the view
never waits for them.

A request is sent again after HTTP 429, 502, 503 or 504, a timeout, or a failed
or lost connection, for as long as the run lasts. The pause doubles from 0.2 to
15 seconds, with jitter, and is never shorter than a Retry-After header asks.
Any other status, a redirect included, drops the request. So does a certificate
that is not trusted. What a partial success rejects is dropped too.

A warning at the end counts the dropped events and gives the reason. The exit
code stays the command's, and the events stay in the stage.

# RECORDS

The resource has _service.name_, _service.version_, _stage.name_,
_stage.workspace_ and, when sent by a run, _host.name_. Each record has
_stage.run.id_ and _log.record.uid_. The latter is the same in a run and in a
later report, so a backend can drop duplicates; a report that is narrowed by
path, rule or operation leaves it out of its events.

An event is named *stage.access*. Its severity is WARN if it was denied or
warned of, and otherwise INFO. An attribute that does not apply is left out.

_file.path_, _stage.path_, _stage.volume_
	The absolute path; the same from the top of its volume; and *workspace* or
	*home*.

_stage.path\_hex_
	The exact bytes of _stage.path_, if they are not UTF-8.

_stage.operation_, _stage.verdict_, _stage.outcome_, _stage.first_
	The event's _op_, _verdict_, _outcome_ and _first_.

_security\_rule.name_, _security\_rule.category_, _security\_rule.description_
	The rule's id, class and pattern, such as fs.warn.0, fs.warn and \*\*/.env.

_process.pid_, _process.executable.name_
	The caller. The name is the kernel's: at most 15 bytes, which a program can
	change.

*stage.run.start* and *stage.run.end* have _stage.run.kind_, which is *run* or
*mount*. The end also has:

_stage.run.state_, _process.exit.code_
	How it ended.

_stage.events.dropped_
	The events that the collector did not confirm. Not in a report.

_stage.events.unrecorded_
	The events that came too fast for the view to record.

Runs that share a mount cannot tell their events apart. Each sends all of them
from its start to its end. The events of a directory given by *--also* are not
sent: they are in the report of its own stage.

# ENVIRONMENT

Each *OTEL_EXPORTER_OTLP\_* variable has a form with *LOGS\_* after that prefix,
which comes first. A value that cannot be used is ignored with a warning; but a
bad URL or a file that cannot be read keeps the run from starting.

*OTEL_EXPORTER_OTLP_ENDPOINT*, *OTEL_EXPORTER_OTLP_LOGS_ENDPOINT*
	For *--otlp env*. The first gets _/v1/logs_ added, and the second is used as
	it is. There is no default.

*OTEL_EXPORTER_OTLP_PROTOCOL*
	*http/protobuf*, the default, or *http/json*. There is no gRPC.

*OTEL_EXPORTER_OTLP_HEADERS*
	_key=value,key=value_, percent-encoded. Like any variable, it reaches the
	command only by *--env* or *--inherit-env*.

*OTEL_EXPORTER_OTLP_COMPRESSION*
	*none*, the default, or *gzip*.

*OTEL_EXPORTER_OTLP_TIMEOUT*
	Milliseconds for one request: 10000 by default, and 0 for no limit.

*OTEL_EXPORTER_OTLP_CERTIFICATE*
	A PEM file to trust instead of the system's authorities.

*OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE*, *OTEL_EXPORTER_OTLP_CLIENT_KEY*
	PEM files for mutual TLS.

*OTEL_RESOURCE_ATTRIBUTES*, *OTEL_SERVICE_NAME*
	Add to the resource, or replace its attributes. A report honours them too.

*OTEL_BLRP_SCHEDULE_DELAY*, *OTEL_BLRP_MAX_EXPORT_BATCH_SIZE*
	Milliseconds between two looks for new events (1000), and the most records in
	a request (512, up to 8192).

*OTEL_SDK_DISABLED*
	If *true*, *--otlp* sends nothing, and says so.

The requests are libcurl's, so *https_proxy*, *http_proxy* and *no_proxy* apply.

# SEE ALSO

*stage*(1), *stage-run*(1), *stage-report*(1)
