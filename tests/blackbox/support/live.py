"""A shell that stays in a sandbox while the test works outside."""

import contextlib


class LiveShell:
    def __init__(self, process):
        self.process = process
        self.err = ""

    def __call__(self, script):
        """Returns what the script printed, on either stream."""
        self.process.stdin.write(f"{{ {script}\n}} 2>&1 </dev/null; echo; echo END-OF-STEP\n".encode())
        self.process.stdin.flush()
        lines = []
        while (line := self.process.stdout.readline().decode()) != "END-OF-STEP\n":
            assert line, self.process.stderr.read()
            lines.append(line)
        return "".join(lines).strip()


@contextlib.contextmanager
def live_shell(stage, *flags, name="default"):
    """The run has ended when the block has, and `.err` is then what it said."""
    shell = LiveShell(stage.spawn("-s", name, "run", *flags, "--", "bash"))
    try:
        shell(":")
        yield shell
    finally:
        shell.err = shell.process.communicate()[1].decode()
