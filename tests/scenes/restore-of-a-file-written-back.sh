# At the checkpoint a file was as in the workspace, though it had been written. A restore does not take back an apply.
echo base > a; view=$(stage mount); echo base > "$view/a"; stage checkpoint c
echo agent > "$view/a"; stage apply; stage restore c; stage unmount
is "the stage" "" "$(stage diff)"
