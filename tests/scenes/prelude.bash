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

trap 'jobs -p | xargs -r kill 2>/dev/null' EXIT
