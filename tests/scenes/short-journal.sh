# The journal of a cleanly ended stage is cut in half. That is damage, and must be named.
agent 'seq 300 > one'
agent 'seq 100000 > two'
journal=$(echo "$STAGE_HOME"/*/stages/default/journal)
truncate -s $(($(stat -c %s "$journal") / 2)) "$journal"
stage status 2>&1 | grep -q damaged || fail "status did not name the damage"
