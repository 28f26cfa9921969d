# The agent takes back its edit of a file that the user has since linked and edited.
echo base > y; agent 'sed -i 1cagent y'; ln y z; echo user >> y; agent 'echo base > y'
is "the file in the view" "base user" "$(agent 'cat y' | xargs)"
