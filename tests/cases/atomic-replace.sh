# A reader never finds a file missing or partial while it is being replaced by rename.
setup() { printf '%0999d\n' 0 > config; }
act() {
  probe <<'PY'
if (writer := fork()) == 0:
    for n in range(300): put("next", b"%0999d\n" % n), rename("next", "config")
    _exit(0)
sizes = set()
while waitpid(writer, WNOHANG)[0] == 0: sizes.add(len(get("config")))
sizes | {1000}, int(get("config"))
PY
}
