# The user builds after the agent's edit and before the apply.
# Needs: make
echo out > .gitignore; printf 'out: src\n\tcp src out\n' > Makefile; repository src
agent 'echo new > src'; sleep 1.1; make -s; sleep 1.1
stage apply; make -s
is "what make built" new "$(cat out)"
