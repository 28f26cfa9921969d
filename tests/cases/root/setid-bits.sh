# A write by another user clears the set-id bits and file capabilities, by each route.
setup() { files written cut emptied reserved capable; chmod 6777 ./*; }
act() {
  probe <<'PY'
setxattr("capable", "security.capability", bytes([1, 0, 0, 2, 0, 32]) + bytes(14)), listxattr("capable")
with user(1001, 1002):
    put("written", b"more", "ab"), truncate("cut", 1), put("emptied"), put("capable", b"more", "ab")
    fallocate(open("reserved", O_WRONLY), 0, 0, 99)
[(name, mode(name)) for name in ls()], listxattr("capable")
PY
}
