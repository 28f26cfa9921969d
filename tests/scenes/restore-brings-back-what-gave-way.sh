# The agent's edit gave way to the user's in an apply. A restore shows it again.
echo base > a; agent 'echo agent > a; stage checkpoint c'; echo user > a
stage apply --on-conflict workspace; stage restore c
is "the restored file" agent "$(agent 'cat a')"
