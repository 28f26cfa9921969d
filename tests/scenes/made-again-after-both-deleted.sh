# Both sides delete a directory. The agent then makes it again, with a file as it was.
mkdir -p d/s; echo base > d/s/x; echo base > d/y
agent 'rm -r d'; rm -r d/s; stage discard d/y
agent 'mkdir d/s; echo base > d/s/x'
is "the agent's file" base "$(agent 'cat d/s/x')"
stage apply --on-conflict stage
is "the applied file" base "$(cat d/s/x)"
