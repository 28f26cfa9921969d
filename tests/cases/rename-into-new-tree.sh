# Existing directories move into new ones and into each other, and take the names of their former parents.
setup() { files a/b/c/d/leaf a/b/one a/two x/three; }
act() {
  mkdir -p n/e/w; mv a/b/c n/e/w/; mv x n/e/w/c/d/; mv a n/e/w/c/d/x/
  mv n/e/w/c/d/x/a/b a; mv n x
  mv x/e/w/c/d x/d; rm -r x/e
  echo more >> x/d/leaf
  contents
}
