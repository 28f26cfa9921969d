# A running program cannot be written to, but can be replaced or deleted; a fresh one runs as soon as it is closed.
setup() { cp /bin/cat old; printf '#!/bin/sh\necho script\n' > script; }
act() {
  ./script 2> /dev/null; echo "not executable $?"; chmod +x script; ./script
  probe <<'PY'
from subprocess import PIPE, Popen
running = Popen(["./old"], stdin=PIPE, stdout=PIPE)
open("old", O_WRONLY)
truncate("old", 0)
put("new", get("/bin/echo")), chmod("new", 0o755), rename("new", "old")
Popen(["./old", "successor"], stdout=PIPE).communicate(), running.communicate(b"still cat")
PY
}
