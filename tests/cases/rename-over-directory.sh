# A moved directory that replaces an emptied one shows none of that one's old entries, at any depth.
setup() { files target/old target/sub/old source/new source/sub/new second/sub/newer; }
act() {
  rm -r target/*; mv -T source target; contents
  rm -r target/sub; mv second/sub target/sub; contents
}
