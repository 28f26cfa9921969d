"""The two actors over a pinned stage, with sync, land and apply --rebase among the verbs.

dice     picks the next step
commits  reads commits, with git alone
base     what the model takes a stage's base to be
merges   what must hold wherever two lines of work are merged
landing  what must hold of land and apply --rebase
verbs    the same for the other verbs
story    takes each step, and calls the checks

The view changes only by the agent's steps and by verbs, so the model needs no ledger: it compares the view, the base
and the workspace.
"""
