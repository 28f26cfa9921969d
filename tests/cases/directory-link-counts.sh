# A directory has two links and one for each subdirectory, whatever is made, moved, replaced or removed.
setup() { mkdir -p a/{x,y,z} b/x untouched/{p,q}; files a/file; }
act() {
  counts() { stat -c '%h' . a b untouched | xargs; }
  counts; mkdir a/new; counts; rmdir a/x; counts; mv a/y b/; counts; mv -T a/z b/x; counts
  rm a/file; mkdir a/file; counts; mv b c; mkdir b; counts; stat -c %h c c/x
  rm -r a; mkdir a; counts
}
