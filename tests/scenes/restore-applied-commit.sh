# A checkpoint is restored after its commit was applied, while the user is on another branch.
repository a b; git switch -qc topic
agent 'echo x > a; git commit -qam agent'; stage checkpoint committed
agent 'git checkout -q -- b'; git switch -q main; stage apply; stage restore committed
is "the branch in the view" agent "$(agent 'git log -1 --format=%s topic')"
agent 'git fsck --no-dangling && git rev-parse HEAD' || fail "the view's repository is broken"
