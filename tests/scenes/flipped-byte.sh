# One byte of a staged file is damaged on disk. Apply must refuse it.
agent '{ echo needle-in-the-data; seq 400; } > n'
file=$(grep -rl needle-in-the-data "$STAGE_HOME"/*/data) || fail "the staged bytes were not found"
printf X | dd of="$file" bs=1 seek="$(grep -abo needle-in-the-data "$file" | cut -d: -f1)" conv=notrunc status=none
stage apply
is "the workspace" "" "$(ls)"
