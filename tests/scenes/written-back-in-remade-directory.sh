# A directory is moved and made anew, with a file as it was before the user's edit.
mkdir d; echo base > d/x; agent 'echo agent >> d/x'; echo user >> d/x
agent 'mv d e; mkdir d; echo base > d/x'
is "the unlisted file" "base user" "$(agent 'cat d/x' | xargs)"
