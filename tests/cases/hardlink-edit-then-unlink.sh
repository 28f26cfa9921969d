# An edit through one name stays with the others, seen or not, when that name is deleted or replaced.
setup() {
  files deleted replaced emptied tagged; mkdir far
  for f in deleted replaced emptied tagged; do ln "$f" "far/$f"; done
}
act() {
  echo more >> deleted; rm deleted
  echo more >> replaced; echo other > tmp; mv tmp replaced
  : > emptied
  setfattr -n user.tag -v x tagged; rm tagged
}
