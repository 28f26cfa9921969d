# The agent links a file, that is applied, and the user saves a new version of the original. Then comes an undo.
echo old > c; agent 'ln c a'; stage apply
echo saved > new; mv new c; touch -d '1 hour ago' c
touch "$T/built"; sleep 0.02; stage undo
is "the link's bytes" saved "$(agent 'cat a')"
[ "$(agent 'stat -c %.9Y a' | tr -d .)" -gt "$(stat -c %.9Y "$T/built" | tr -d .)" ] || fail "a has new bytes and an old time"
