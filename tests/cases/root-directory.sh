# The top directory takes a mode, times and xattrs like any other, and can be emptied.
setup() { files a d/b; }
act() {
  chmod 750 .; setfattr -n user.top -v yes .; rm -r ./*; touch -d @1200000000.5 .
  stat -c '%a %.9Y %h' .; getfattr -d .; ls -A
}
