# A tree of links, as `cp -al` and package stores make, can be edited by replacement and by writing through.
setup() { files store/a store/b store/sub/c store/sub/d; }
act() {
  cp -al store one; cp -al one two
  sed -i s/store/one/ one/a; echo through >> two/b; rm -r store/sub
  find . -type f -printf '%p %n\n' | sort; contents
}
