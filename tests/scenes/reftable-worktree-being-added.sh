# The user adds a worktree while a reftable is held. The view must not hold it before it has its index.
# Needs: new git
git init -q -b main --ref-format=reftable; echo a > a; commit_all first
stage mount "$T/view" >/dev/null
(cd "$T/view" && echo agent >> a && git commit -qam agent)
echo 'a filter=slow' > .git/info/attributes
git -c filter.slow.smudge='sleep 1; cat' worktree add -q -b side wt
await '[ "$(git --git-dir="$T/view/.git/worktrees/wt" ls-files)" = a ]'
stage unmount
