# The agent edits a file with two names, and an undo is refused. Then the user moves one of the names.
echo base > y; ln y z; view=$(stage mount)
sed -i 1cagent "$view/y"; stage discard; echo agent >> "$view/z"; stage undo
mv y a; stage unmount
stage status --json | grep -q '"path": *"a"' || is "a file that status does not list" base "$(agent 'cat a' | xargs)"
