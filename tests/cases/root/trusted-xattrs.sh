# Xattrs in the trusted namespace are kept, on symlinks too, and those that overlayfs reserves mean nothing.
setup() { files dir/x edited; ln -s edited link; setfattr -n trusted.old -v 1 edited; }
act() {
  echo more >> edited; setfattr -n trusted.overlay.opaque -v y dir; setfattr -h -n trusted.new -v 2 link
  getfattr -h -d -m '^trusted' dir edited link; ls dir
}
