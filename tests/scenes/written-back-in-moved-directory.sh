# Both edit a file. The agent moves its directory away, and makes the file again as it first was.
mkdir d; echo base > d/x; agent 'echo agent >> d/x'; echo user >> d/x
agent 'mv d e; mkdir d; echo base > d/x'
stage status --json | grep -q '"path": *"d/x"' ||
  is "a file that status does not list" "base user" "$(agent 'cat d/x' | xargs)"
