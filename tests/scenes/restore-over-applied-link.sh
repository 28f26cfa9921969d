# A restore gives other bytes to files that the stage had let go of, and writes none of its own.
echo old > a; agent 'ln a b'; stage checkpoint linked
agent 'echo new > a'; stage apply
touch "$T/built"; sleep 0.02
stage restore linked
is "the bytes" "old old" "$(agent 'cat a b' | xargs)"
is "the files that are newer than the build" "a b" "$(agent "find a b -newermt @$(stat -c %.9Y "$T/built")" | xargs)"
