# A directory gives way to a symlink to its new place, and a symlink to a directory gives way to a real one.
setup() { files lib/a lib/sub/b real/c; ln -s real alias; }
act() {
  mv lib lib64; ln -s lib64 lib; echo more >> lib/a; rm lib/sub/b
  rm alias; mkdir alias; echo other > alias/c
  contents
}
