# The deletion of one file in a deleted directory is discarded, and that is undone at once.
mkdir d; echo 1 > d/x; echo 2 > d/y; agent 'rm -r d'
stage discard d/x; stage undo
is "the exit code of undo" 0 $?
is "the view" "" "$(agent ls)"
