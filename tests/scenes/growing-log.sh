# A log grows by 10 KB between each two of 200 hooks.
agent 'for _ in $(seq 200); do head -c 10000 /dev/zero | tr "\0" x >> dev.log; echo {} | stage hook; done'
found=$(du -smc "$STAGE_HOME"/*/data | tail -n 1 | cut -f1)
[ "$found" -le 6 ] || fail "wanted at most 6 MiB of data for a 2 MB log; found $found MiB"
