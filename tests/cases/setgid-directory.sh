# New subdirectories inherit the set-gid bit from untouched, changed and moved parents, and moved-in ones do not.
setup() { mkdir shared later outsider; chmod 2775 shared; }
act() {
  chmod g+s later; mkdir -p shared/a/b later/a; touch shared/file; mv outsider shared/; mv shared moved; mkdir moved/c
  find . -mindepth 1 -printf '%m %p\n' | sort
}
