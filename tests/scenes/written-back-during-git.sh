# The agent's rebase stashes a file that the user has edited too. It must hold still until git has ended.
repository a b; seq 9 > f; commit_all lines; git branch topic; echo more >> b; commit_all second
agent 'git switch -q topic; echo agent >> f'
sed -i 1cuser f
printf '#!/bin/sh\nsleep 1; cat f >/dev/null\n' > .git/hooks/pre-rebase; chmod +x .git/hooks/pre-rebase
agent 'git rebase -q --autostash main' || fail "the rebase stopped"
is "the branch" "topic second" "$(agent 'git branch --show-current; git log -1 --format=%s' | xargs)"
stage apply f
is "the merged file" "user $(seq 2 9 | xargs) agent" "$(xargs < f)"
