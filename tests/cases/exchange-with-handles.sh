# Handles and a working directory follow their own directory through an exchange, also between levels.
setup() { files live/id live/sub/x deep/er/next/id deep/er/next/only plain; }
act() {
  probe <<'PY'
live, next = open("live", O_RDONLY), open("deep/er/next", O_RDONLY)
log = open("live/id", O_WRONLY | O_APPEND)
exchange("live", "deep/er/next")
ls(live), ls(next), ls("live"), write(log, b"more\n"), get("deep/er/next/id")
exchange("deep", "deep/er/next")
exchange("plain", "deep/er/next")
[stat(p).st_nlink for p in (".", "deep/er", "plain", "live")]
fchdir(live)
path.basename(getcwd()), ls(".."), put("sub/y", b"y")
PY
}
