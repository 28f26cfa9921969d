# The agent adds a file on a new branch, and the user commits the same on main. An apply leaves the user there.
repository a
agent 'git switch -qc fix; echo new > a; git add a'
echo new > a; commit_all user
stage apply
is "the user's checkout" "main user" "$(git branch --show-current) $(git log -1 --format=%s)"
