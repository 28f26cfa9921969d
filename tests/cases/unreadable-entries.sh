# An entry that its owner cannot read can still be moved, deleted, or opened up and then read.
setup() { files opened moved deleted emptied shut/x; }
act() {
  chmod 0 opened moved deleted shut; chmod 200 emptied
  mv moved renamed; rm -f deleted; echo new > emptied; mv shut closed
  chmod 600 opened renamed emptied; chmod 700 closed; contents
}
