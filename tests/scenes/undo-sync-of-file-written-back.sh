# A sync brings the user's edit to a file that the agent wrote back as it was. Its undo must give that a new time.
repository a
stage -s default mount -b work "$T/view" >/dev/null
echo a > "$T/view/a"; echo user >> a
stage sync --onto now
touch "$T/built"; sleep 0.02
stage undo
is "the bytes" a "$(cat "$T/view/a")"
[ "$T/view/a" -nt "$T/built" ] || fail "the file has an old time"
stage unmount
