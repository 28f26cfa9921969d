# An editor or a dev server in the view must hear that a restore changed a file.
# Needs: inotifywait
echo one > page; view=$(stage mount)
echo two > "$view/page"; stage checkpoint good; echo three > "$view/page"
inotifywait -t 5 -e modify,attrib,create,moved_to "$view" 2> "$T/watch" & watcher=$!
await 'grep -q established "$T/watch"'; stage restore good
wait $watcher; heard=$?; stage unmount
is "the watcher's exit code" 0 $heard
