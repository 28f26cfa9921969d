# The agent only makes a branch and switches to it, while the user adds a file to the index.
repository a; agent 'git switch -qc fix'; echo user >> a; git add a; stage apply
is "the user's checkout" "## main M a" "$(git status -sb | xargs)"
git rev-parse -q --verify fix
