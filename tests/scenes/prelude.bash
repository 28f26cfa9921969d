# What every scene can use. A scene starts in an empty workspace, and $T is a scratch directory outside it.
# It goes on after a command that fails, since verbs have several exit codes: state what matters with `is`.

fail() {
  echo "$*"
  exit 1
}

# is WHAT WANTED FOUND
is() { [ "$2" = "$3" ] || fail "$1: wanted '$2', found '$3'"; }

# agent SCRIPT
agent() { stage run -q -- bash -c "$1"; }

commit_all() { git add -A && git commit -qm "$1"; }

# repository [NAME...]: commits all that is here, and new files that hold their own names.
repository() {
  local name
  git init -q -b main
  for name; do echo "$name" >"$name"; done
  commit_all first
}

# await CONDITION
await() {
  for _ in $(seq 400); do
    eval "$1" && return
    sleep 0.05
  done
  fail "never true: $1"
}

# serve DIRECTORY: a web server on the host's loopback, at $port.
serve() {
  python3 -u -m http.server --bind 127.0.0.1 --directory "$1" 0 >"$T/served" 2>/dev/null &
  await "grep -qs port '$T/served'"
  # shellcheck disable=SC2034 # for the scene
  port=$(grep -o 'port [0-9]*' "$T/served" | cut -c6-)
}

trap 'jobs -p | xargs -r kill 2>/dev/null' EXIT
