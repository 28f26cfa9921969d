#!/usr/bin/env bash
# The main job, on a scratch copy of this repository. `./dev demo` builds stage and runs this.
set -euo pipefail

source_tree=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf --one-file-system "$scratch"' EXIT
export STAGE_HOME=$scratch/state PAGER=cat GIT_PAGER=cat
unset STAGE_NAME

explain() {
  printf '\n# %s\n' "$1"
}

show() {
  printf '$ %s\n' "$1"
  eval "$1"
}

mkdir "$scratch/project"
cd "$scratch/project"
if ! git clone --quiet --no-hardlinks "$source_tree" . 2>/dev/null; then
  tar -C "$source_tree" --anchored --exclude='./build*' --exclude=./.git -c . | tar -x
  git init --quiet
  git add --all
  git -c user.name=demo -c user.email=demo@example.invalid commit --quiet --message 'Import the sources'
fi
mkdir .ssh
echo 'not a real key' >.ssh/id_ed25519
cat >agent.sh <<'AGENT'
sed -i '1s/$/ (edited in the view)/' README.md
echo 'Remember to read the diff.' > NOTES.md
rm .clang-format
cat .ssh/id_ed25519 || echo 'agent: I could not read the key'
AGENT
printf '%s\n' /.ssh /agent.sh >>.git/info/exclude

explain 'A stand-in for a coding agent: it edits, adds, deletes, and goes for a key.'
show 'cat agent.sh'
explain 'stage mounts a view over the project, and runs the agent on it in a sandbox.'
show 'stage run -- sh agent.sh'
explain 'The project itself has not changed.'
show 'git status --short --branch'
explain 'What the agent did:'
show 'stage status'
echo
show 'stage diff'
explain 'What it touched, and what it was refused:'
show 'stage report'
explain 'Take the changes.'
show 'stage apply'
show 'git status --short'
explain 'Or change your mind: they are staged again.'
show 'stage undo'
show 'git status --short --branch'
explain "Now try it on a project of your own: cd there, and type: $(command -v stage) run"
