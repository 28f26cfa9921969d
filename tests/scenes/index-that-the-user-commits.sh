# The agent adds the user's edit to the index, and the user commits the same.
repository a; echo edit > a; agent 'git add a'; git commit -qam user
stage status --json | grep -q '"state": *"staged"' ||
  is "the last commit in a clean stage" user "$(agent 'git log -1 --format=%s')"
