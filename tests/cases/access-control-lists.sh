# ACLs survive an edit, follow chmod, and pass from a directory's default to new entries in place of the umask.
setup() { files edited chmodded plain; mkdir heirs; setfacl -m u:12345:rw edited chmodded; setfacl -d -m u:12345:rwx heirs; }
act() {
  echo more >> edited; chmod 600 chmodded; setfacl -m g:12345:rwx plain
  (umask 077; touch heirs/file; mkdir heirs/dir; touch heirs/dir/deep)
  cp -p edited copy; setfacl -b edited
  stat -c '%n %a' edited chmodded plain copy heirs/*; getfacl -cn edited chmodded plain copy heirs/* heirs/dir/deep
}
