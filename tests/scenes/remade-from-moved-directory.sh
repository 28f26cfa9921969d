# A directory is moved, and its files are made again as they were. They are no change, with or without a checkpoint.
mkdir -p d/s; echo base > d/x; echo base > d/s/y
stage mount "$T/view" >/dev/null
(cd "$T/view" && mv d e && cp -r e d)
echo user >> d/x; echo user >> d/s/y
await '[ "$(cat "$T"/view/d/{x,s/y} | xargs)" = "base user base user" ]'
is "the moved files" "base user base user" "$(cat "$T"/view/e/{x,s/y} | xargs)"
stage unmount
