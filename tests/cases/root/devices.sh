# Device nodes keep their numbers, and a 0:0 one is an ordinary node and not a deletion.
setup() { mknod old-zero c 0 0; mknod moved c 240 7; files replaced; }
act() {
  mknod new-zero c 0 0; mknod block b 241 70000; mv moved renamed; rm replaced; mknod replaced c 0 0
  stat -c '%n %F %t:%T' ./*
}
