# Xattrs go with a file through moves, truncation and links, and never pass to a successor of its name.
setup() { files moved emptied replaced dir/x again/x; setfattr -n user.tag -v old moved emptied replaced dir dir/x again; }
act() {
  mv moved renamed; : > emptied; rm replaced; echo new > replaced; mv dir folder; rm -r again; mkdir again
  cp -a folder copy; ln renamed twin; setfattr -n user.more -v new twin; setfattr -x user.tag folder
  getfattr -d renamed emptied replaced folder folder/x again copy copy/x
}
