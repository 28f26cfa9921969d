# The agent edits a hard link, and after the run's checkpoint the user renames one of its names.
echo 1 > y; ln y z; agent 'cat y; echo e >> z'; mv y a
stage status --json | grep -q '"a"' || is "the unlisted name" 1 "$(agent 'cat a' | xargs)"
