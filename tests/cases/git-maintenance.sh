# Git can rebase, clean, clone with hard links and collect garbage in an existing, packed repository.
export GIT_{AUTHOR,COMMITTER}_DATE='1500000000 +0000'
setup() {
  git init -q -b main --template= .; files src/a src/b; git add -A; git commit -qm first
  git branch topic; files src/c; git add -A; git commit -qm second; git -c pack.threads=1 gc -q; files junk/x
}
act() {
  git switch -q topic; git rm -q src/a; git commit -qm third; git rebase -q main; git clean -fdq
  git clone -q --template= . clone; git -C clone log --format=%s; rm -rf clone
  git branch -qD main; git -c pack.threads=1 gc -q --prune=now; git fsck --no-dangling; git log --format='%H %s'; git status -s
}
