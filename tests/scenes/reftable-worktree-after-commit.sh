# The agent commits in a reftable repository, and then the user adds a worktree on a new branch.
# Needs: new git
git init -q -b main --ref-format=reftable; echo a > a; commit_all first
agent 'echo agent >> a; git commit -qam agent'
git worktree add -q -b side wt
is "the last commit of that worktree in the view" first "$(agent 'git -C wt log -1 --format=%s' 2>&1)"
agent 'git tag later; git pack-refs --all; git fsck --no-dangling' || fail "the view's repository is unsound"
git -C wt commit -q --allow-empty -m user; stage apply
is "the last commits of main and side" "agent user" "$(git log -1 --format=%s main) $(git log -1 --format=%s side)"
git fsck --no-dangling
