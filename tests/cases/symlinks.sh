# Symlinks keep their targets verbatim, can be retargeted and moved, and pass writes and chmod on to the target.
setup() { files v1/app v2/app target; ln -s v1 current; ln -s target through; ln -s ../target v1/up; ln -s /nowhere/at/all away; }
act() {
  ln -sfn v2 current; cat current/app
  echo more >> through; chmod 600 through
  mv v1/up up; mv away v2/away; ln -s './/a/../b/' odd; ln -s . self; cat self/self/target
  find . -type l -printf '%p %l %s %m\n' | sort
}
