# Both delete a directory, and the agent makes it again as it was, as git checkout would.
mkdir -p d/s; echo base > d/s/x; echo base > d/y; agent 'rm -r d'; rm -r d/s
stage discard d/y; agent 'mkdir d/s; echo base > d/s/x'
stage status --json | grep -q '"path": *"d/s/x"' || is "a directory that status does not list" y "$(agent 'ls d' | xargs)"
