# A directory that moves away and back, with or without edits on the way, is whole; so is its stand-in of the meantime.
setup() { files same/a same/sub/b edited/a edited/b edited/sub/c file; }
act() {
  mv same away; mv away same
  mv file away; mv away file
  mv edited away; mkdir edited; echo stand-in > edited/a
  echo more >> away/a; rm away/b; mv away/sub away/bus
  mv edited stand-in; mv away edited
  contents
}
