# A plain git gc in the workspace prunes an old dangling object that a staged commit reuses.
git init -q -b main; seq 100 > a; commit_all one
echo 'the new text' > c; git add c; git rm -qf c; find .git/objects -type f -exec touch -d '30 days ago' {} +
agent 'echo "the new text" > c; git add c; git commit -qm staged'
git gc -q; stage status; stage apply
git fsck --no-dangling || fail "the apply left a broken repository"
