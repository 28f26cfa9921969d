"""Events as OpenTelemetry logs: `run --otlp` and `report --format otlp`."""

import re

import pytest

from support import REPOSITORY, need_program, wait_for, write_tree
from support.otlp import OK, Collector, decode_file, receiver_command, records_of

# However slow the machine is, a collector that answers gets everything.
PATIENT = ["-q", "--otlp-wait", "60s"]
ACCESS = "stage.access"
OPTION = "OTEL_EXPORTER_OTLP_"


@pytest.fixture
def collector(stage):
    stage.write({".env": "TOKEN=1\n", "private/key": "k\n", "notes": "n\n"})
    collector = Collector(stage)
    yield collector
    collector.close()


def send(stage, collector, script="cat notes", *flags, **options):
    return stage("run", "--otlp", collector.url, *PATIENT, *flags, "--", "sh", "-c", script, **options)


def start_shell(stage, collector, *flags, env=()):
    soon = {"OTEL_BLRP_SCHEDULE_DELAY": "20", **dict(env)}
    return stage.spawn("run", "--otlp", collector.url, *(flags or PATIENT), "--", "sh", env=soon)


def carry_out(shell, script):
    shell.stdin.write(f"{{ {script}; }} >/dev/null; echo done\n".encode())
    shell.stdin.flush()
    assert shell.stdout.readline() == b"done\n"


def finish(shell):
    _, said = shell.communicate()
    assert shell.returncode == 0, said
    return said.decode()


def in_workspace(records):
    return [record for record in records if record.get("stage.volume") == "workspace"]


def paths_of(records):
    return [record["stage.path"] for record in in_workspace(records)]


def events_of(stage):
    return stage("report", "--events", "--json").json()["events"]


@pytest.mark.parametrize(("protocol", "compression"), [("http/protobuf", "none"), ("http/json", "gzip")])
def test_a_collector_and_the_file_get_each_event_with_the_same_attributes(stage, collector, protocol, compression):
    collector.listen()
    script = r"cat .env private/key; echo x > new; echo y > $(printf 'odd\377\033'); exit 7"
    variables = {f"{OPTION}PROTOCOL": protocol, f"{OPTION}COMPRESSION": compression}
    done = send(stage, collector, script, "--deny", "private", env=variables, code=7)
    assert "stage:" not in done.err
    first, *_ = requests = collector.requests()
    assert {request["path"] for request in requests} == {"/v1/logs"}
    assert len({request["port"] for request in requests}) == 1, "the connection is kept"
    assert ("json" in first["headers"]["Content-Type"]) == (protocol == "http/json")
    assert first["headers"].get("Content-Encoding", "none") == compression
    assert first["resource"].items() >= {"service.name": "stage", "stage.name": "default"}.items()

    start, *accesses, end = collector.accepted()
    accesses, events = in_workspace(accesses), events_of(stage)
    keys = {"stage.path": "path", "stage.operation": "op", "stage.verdict": "verdict", "stage.outcome": "outcome"}
    keys |= {"security_rule.name": "rule", "process.pid": "pid", "process.executable.name": "program"}
    keys |= {"stage.run.id": "run", "stage.first": "first"}
    assert [[each.get(key) for key in keys] for each in accesses] == [[e[key] for key in keys.values()] for e in events]
    assert [each["time_ns"] for each in accesses] == [event["time_unix_ms"] * 10**6 for event in events]
    by_body = {each["body"]: each for each in accesses}
    secret = {"file.path": f"{stage.workspace}/.env", "severity": [13, "WARN"], "security_rule.category": "fs.warn"}
    assert by_body["warned open .env (cat)"].items() >= (secret | {"security_rule.description": "**/.env"}).items()
    assert by_body["denied lookup private (cat)"]["severity"] == [13, "WARN"]
    assert by_body["allowed create new (sh)"]["severity"] == [9, "INFO"]
    assert [each["stage.path_hex"] for each in accesses if "stage.path_hex" in each] == [b"odd\xff\x1b".hex()]
    assert (start["name"], end["name"], end["process.exit.code"]) == ("stage.run.start", "stage.run.end", 7)
    assert end.pop("stage.events.dropped") == 0
    assert "exit 7" not in str(requests), "the command may hold a secret"

    assert records_of(decode_file(stage, stage("report", "--format", "otlp").stdout)) == [start, *accesses, end]


def test_the_home_directorys_events_are_sent_and_written_too(stage, collector):
    write_tree(stage.home, {".ssh/id_rsa": "made up\n", "diary": "d\n"})
    collector.listen()
    send(stage, collector, "cat notes ~/diary ~/.ssh/id_rsa", code=1)
    in_home = [record for record in collector.accepted() if record.get("stage.volume") == "home"]
    assert {(record["file.path"], record["body"]) for record in in_home} == {
        (f"{stage.home}/diary", "allowed open ~/diary (cat)"),
        (f"{stage.home}/.ssh", "denied lookup ~/.ssh (cat)"),
    }
    both, home = (decode_file(stage, stage("report", "--format", "otlp", *flag).stdout) for flag in ([], ["--home"]))
    assert records_of(both, ACCESS) == in_workspace(collector.accepted()) + in_home
    assert records_of(home, ACCESS) == in_home
    assert home[0]["resource"]["stage.workspace"] == str(stage.workspace)


def test_each_attribute_is_the_conventions_or_our_own_and_is_in_the_manual(stage, collector):
    collector.listen()
    send(stage, collector, "cat .env")
    used = {key for each in (*collector.accepted(), collector.requests()[0]["resource"]) for key in each if "." in key}
    defined = set(stage.execute(*receiver_command("names")).out.split())
    assert {"file.path", "process.pid", "security_rule.name", "host.name"} <= used
    assert {key for key in used if not key.startswith("stage.")} <= defined
    manual = (REPOSITORY / "man/stage-otlp.7.scd").read_text().replace("\\", "")
    assert [key for key in used if key not in manual] == []


def test_events_arrive_while_the_run_goes_on_and_once_each_whoever_reads_the_report(stage, collector):
    stage("run", "-q", "--", "cat", "notes")
    collector.listen()
    shell = start_shell(stage, collector, env={"OTEL_BLRP_MAX_EXPORT_BATCH_SIZE": "100"})
    wanted = []
    # Few events are saved as rows and many as batches, which a report turns into rows, before or after they are sent.
    for turn, (count, reports_first) in enumerate([(400, False), (2, False), (400, True), (400, False)]):
        wanted += [f"file-with-a-long-name-{turn}-{number}" for number in range(count)]
        carry_out(shell, f"for name in {' '.join(wanted[-count:])}; do : > $name; done")
        if reports_first:
            stage("report")
        wait_for(lambda last=wanted[-1]: last in paths_of(collector.accepted()), "the events")
        stage("report")
    assert finish(shell) == ""
    assert paths_of(collector.accepted()) == wanted
    assert len({record["log.record.uid"] for record in collector.accepted()}) == len(collector.accepted())
    assert max(len(request["records"]) for request in collector.requests()) == 100

    lines = decode_file(stage, stage("report", "--format", "otlp", "--run", "last").stdout)
    assert len(lines) > 1
    assert records_of(lines, ACCESS) == in_workspace(collector.accepted())
    (narrowed,) = records_of(decode_file(stage, stage("report", "--format", "otlp", wanted[5]).stdout), ACCESS)
    assert narrowed["stage.path"] == wanted[5]
    assert "log.record.uid" not in narrowed


def test_a_run_that_joins_sends_nothing_from_before_it_and_a_collector_is_no_watcher(stage, collector):
    collector.listen()
    with stage.mounted("--ask", "private/key") as view:
        (view / "earlier").touch()
        stage("report")
        done = send(stage, collector, "cat notes private/key", "--join", "--ask", "private/key", code=1)
    assert "nobody is watching" in done.err
    assert set(paths_of(collector.accepted())) == {"notes", "private/key"}


def test_nothing_is_sent_or_loaded_without_the_flag(stage, collector):
    collector.listen()
    variables = {f"{OPTION}ENDPOINT": collector.url, f"{OPTION}LOGS_ENDPOINT": collector.url}
    assert "libcurl" not in stage("run", "--", "cat", "notes", env=variables | {"LD_DEBUG": "files"}).err
    stage("report", "--format", "otlp", env=variables)
    assert "OTEL_SDK_DISABLED" in send(stage, collector, env={"OTEL_SDK_DISABLED": "TRUE"}).err
    assert collector.requests() == []


def test_the_standard_variables_name_the_endpoint_the_headers_and_the_resource(stage, collector):
    collector.listen()

    def last_request(endpoint="env", **variables):
        done = stage("run", "--rm", "--otlp", endpoint, *PATIENT, "--", "env", env=variables)
        assert "hunter2" not in done.out + done.err
        return collector.requests()[-1] | {"said": done.err}

    general = {
        f"{OPTION}ENDPOINT": f"{collector.url}/base/",
        f"{OPTION}HEADERS": "Authorization=Bearer%20hunter2, a=b=c",
    }
    request = last_request(**general, OTEL_RESOURCE_ATTRIBUTES="task=a%2Cb,service.name=x", OTEL_SERVICE_NAME="evals")
    assert request["path"] == "/base/v1/logs"
    assert request["headers"].items() >= {"Authorization": "Bearer hunter2", "a": "b=c"}.items()
    assert request["headers"]["User-Agent"].startswith("stage/")
    assert request["resource"].items() >= {"task": "a,b", "service.name": "evals"}.items()

    request = last_request(**general, **{f"{OPTION}LOGS_ENDPOINT": collector.url, f"{OPTION}LOGS_HEADERS": "own=1"})
    assert (request["path"], request["headers"]["own"]) == ("/", "1")
    assert "Authorization" not in request["headers"]

    wrong = {f"{OPTION}HEADERS": "a=hunter2%0d%0aHost:b", f"{OPTION}TIMEOUT": "soon", f"{OPTION}PROTOCOL": "grpc"}
    wrong |= {f"{OPTION}COMPRESSION": "zstd", "OTEL_RESOURCE_ATTRIBUTES": "a=%4"}
    request = last_request(f"{collector.url}/v1/logs?tenant=1", **general | wrong)
    assert request["path"] == "/v1/logs?tenant=1"
    assert set(re.findall(r"warning: (\w+) is ignored", request["said"])) == set(wrong)
    assert "a" not in request["headers"]


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--otlp", "env"], "neither is set"),
        (["--otlp", "file:///nowhere"], "is not the URL of a collector"),
        (["--otlp", "http://"], "is not the URL of a collector"),
        (["--otlp", "env", "--otlp-wait", "soon"], "is not a duration"),
        (["--otlp-wait", "1s"], "needs --otlp"),
    ],
)
def test_a_wrong_flag_starts_nothing(stage, flags, complaint):
    assert complaint in stage("run", *flags, "--", "true", code=125).err
    assert not stage.state.exists()


def test_a_passing_failure_is_retried_with_the_same_request_and_no_sooner_than_asked(stage, collector):
    throttled = {"status": 429, "headers": {"Retry-After": "1"}}
    collector.listen(throttled, {"status": 502}, OK, {"status": 503}, {"status": "close"}, OK, {"status": 504}, OK)
    assert send(stage, collector).err == ""
    requests = collector.requests()
    for request, following in zip(requests, requests[1:], strict=False):
        assert (request["records"] == following["records"]) == (request["reply"] != OK)
    assert requests[1]["at"] >= requests[0]["at"] + 1
    assert paths_of(collector.accepted()) == ["notes"]


@pytest.mark.parametrize(
    ("reply", "protocol", "reason"),
    [
        ({"status": 400, "message": "bad \x1b[2J"}, "http/protobuf", r"HTTP 400, bad \x1b[2J"),
        ({"status": 500, "message": "broken"}, "http/json", "HTTP 500, broken"),
        ({"status": 307, "headers": {"Location": "/other"}, "hex": "12ff"}, "http/protobuf", "HTTP 307\n"),
        ({"status": 200, "rejected": 9, "message": "too old"}, "http/protobuf", "rejected, too old"),
        ({"status": 200, "rejected": 9, "message": "too old"}, "http/json", "rejected, too old"),
        ({"status": 200, "hex": "00", "times": 5 << 20}, "http/protobuf", "a reply of more than 4"),
    ],
)
def test_what_a_collector_refuses_is_counted_and_not_sent_again(stage, collector, reply, protocol, reason):
    collector.listen(OK, reply, OK)
    shell = start_shell(stage, collector, env={f"{OPTION}PROTOCOL": protocol, "OTEL_BLRP_MAX_EXPORT_BATCH_SIZE": "1"})
    carry_out(shell, ": > a; : > b")
    said = finish(shell)
    records = records_of(collector.requests())
    assert f"dropped 1 of {len(records) - 2} events for {collector.url}/v1/logs: {reason}" in said
    assert paths_of(records) == ["a", "b"]
    assert records[-1]["stage.events.dropped"] == 1


def test_a_collector_that_comes_late_misses_nothing(stage, collector):
    shell = start_shell(stage, collector)
    carry_out(shell, "cat notes")
    collector.listen()
    assert finish(shell) == ""
    assert paths_of(collector.accepted()) == ["notes"]


def test_a_request_is_given_up_at_the_timeout_and_sent_again(stage, collector):
    collector.listen({"status": "hang"}, OK)
    assert send(stage, collector, env={f"{OPTION}TIMEOUT": "500"}).err == ""
    assert set(paths_of(collector.accepted())) == {"notes"}


@pytest.mark.parametrize("reply", [None, {"status": "hang"}, {"status": 503, "headers": {"Retry-After": "3000"}}])
def test_a_collector_that_is_away_holds_up_neither_the_view_nor_the_end(stage, collector, reply):
    if reply:
        collector.listen(reply)
    # Each of these waits would outlast the test.
    wait = "200ms" if reply == {"status": "hang"} else "20m"
    collector.url = collector.url.replace("//", "//user:hunter2@")
    shell = start_shell(stage, collector, "-q", "--otlp-wait", wait, env={f"{OPTION}TIMEOUT": "0"})
    wait_for(lambda: not reply or collector.requests(), "the first request")
    carry_out(shell, "for name in $(seq 600); do : > $name; done")
    said = finish(shell)
    assert len(events_of(stage)) == 600
    assert "dropped 600 of 600 events" in said
    assert "hunter2" not in said
    (remedy,) = re.findall(r"the stage has them all: (.*)", said)
    assert stage.sh(remedy).out.count(f'"{ACCESS}"') == 600


def test_tls_checks_the_collector_and_shows_the_clients_certificate(stage, collector):
    need_program("openssl")
    files = collector.directory
    for name in "server", "client":
        key = f"-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {name}.key"
        owner = f"-subj /CN={name} -addext subjectAltName=IP:127.0.0.1"
        stage.sh(f"openssl req -x509 {key} {owner} -out {name}.pem", cwd=files)
    collector.listen()
    collector.url = collector.url.replace("http:", "https:")
    client = {f"{OPTION}CLIENT_CERTIFICATE": files / "client.pem", f"{OPTION}CLIENT_KEY": files / "client.key"}
    assert "certificate" in send(stage, collector, env=client).err
    assert collector.requests() == []
    assert "cannot read" in send(stage, collector, env={f"{OPTION}CERTIFICATE": files / "absent"}, code=125).err
    assert send(stage, collector, env=client | {f"{OPTION}CERTIFICATE": files / "server.pem"}).err == ""
    assert paths_of(collector.accepted()) == ["notes"]
