# A move is applied and undone, and the user then saves the original. The view shows what an apply would bring.
echo old > b; agent 'mv b a'; stage apply; stage undo
echo saved > new; mv new b
is "the moved file" saved "$(agent 'cat a')"
rm b
is "the moved file without its original" old "$(agent 'cat a')"
stage verify || fail "the stage is damaged"
