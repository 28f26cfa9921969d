# The agent gives a file a second name, and the user moves the file to that name.
echo text > y; agent 'ln y z'; mv y z
is "the file in the view" text "$(agent 'cat z' 2>&1)"
