# A tree of read-only directories, as Go's module cache is, can be made, moved, opened up and removed.
setup() { files old/mod/a old/mod/sub/b kept/mod/c; chmod -R a-w old kept; }
act() {
  chmod -R u+w old; rm -r old
  files new/mod/sub/d; chmod -R a-w new; mv new newer
  chmod u+w kept/mod; echo e > kept/mod/e; rm -f kept/mod/c; chmod u-w kept/mod
  find . -mindepth 1 -printf '%m %p\n' | sort
}
