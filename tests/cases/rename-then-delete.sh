# Deleting all or part of a moved directory deletes the right files, and what was moved out first survives.
setup() { files old/keep old/sub/drop old/sub/rescued part/a part/b part/sub/c; }
act() {
  mv old new; mv new/sub/rescued .; mv new/keep kept; rm -r new
  mkdir old new; echo fresh > old/keep
  mv part whole; rm -r whole/sub whole/a; mkdir whole/sub
  contents
}
