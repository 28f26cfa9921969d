# A directory is moved, checkpointed and moved back; then the user changes it.
mkdir src; echo a > src/a; echo b > src/b
agent 'mv src src.bak; stage checkpoint; mv src.bak src'
echo mine > src/new; rm src/b; stage status
is "the directory in the view of a clean stage" "a new" "$(agent 'ls src; cat src/* >/dev/null' 2>&1 | xargs)"
