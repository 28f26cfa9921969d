# A directory is moved away, and one of its files is made again as it was. Then the user edits that file.
mkdir d; echo base > d/x; agent 'mv d e; mkdir d; echo base > d/x'
echo user > d/x
stage status --json | grep -q '"path": *"d/x"' || is "a file that status does not list" user "$(agent 'cat d/x')"
