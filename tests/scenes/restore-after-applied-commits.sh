# A checkpoint that holds a commit is restored after that commit was applied, while the user is on another branch.
repository a b; git switch -qc topic
agent 'echo x > a; git commit -qam agent'; stage checkpoint c
agent 'git checkout -q -- b'; git switch -q main
stage apply; stage restore c
is "the view's branch and last commit" "topic agent" "$(agent 'git branch --show-current; git log -1 --format=%s' | xargs)"
