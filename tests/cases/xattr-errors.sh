# Xattr calls report sizes, short buffers, absent names and unfit targets as on ext4.
setup() { files file; setfattr -n user.old -v 12345 file; ln -s file link; mkfifo fifo; }
act() {
  probe <<'PY'
buffer = ctypes.create_string_buffer(2)
checked(libc.getxattr(b"file", b"user.old", None, 0)), checked(libc.listxattr(b"file", None, 0))
checked(libc.getxattr(b"file", b"user.old", buffer, 2))
checked(libc.listxattr(b"file", buffer, 2))
getxattr("file", "user.absent")
removexattr("file", "user.absent")
setxattr("link", "user.a", b"", follow_symlinks=False)
setxattr("fifo", "user.a", b"")
setxattr("file", "nonsense.a", b"")
setxattr("file", "user.", b"")
setxattr("file", "user." + "n" * 251, b"")
setxattr("file", "user." + "n" * 250, b"v" * 2000), len(getxattr("file", "user." + "n" * 250))
setxattr("file", "user.old", b"", XATTR_REPLACE), getxattr("file", "user.old")
checked(libc.listxattr(b"file", buffer, 2))
removexattr("file", "user.old"), setxattr("file", "user.old", b"again", XATTR_CREATE)
PY
}
