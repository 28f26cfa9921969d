# The patch of a filtered file applies, or diff says why it will not.
# Needs: git-lfs
git init -q -b main; git lfs install; git lfs track '*.bin'; printf 'old\0' > logo.bin; commit_all first
agent 'printf "new\0" > logo.bin'
stage diff --binary > "$T/patch" 2> "$T/said"
git apply --check "$T/patch" || grep -qi 'lfs\|filter' "$T/said" || fail "git refuses the patch, and diff did not warn"
