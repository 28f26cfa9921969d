# New files never share an inode number with a live one, also after deletions, and directories keep theirs when moved.
setup() { files d/{1..20} e/sub/x; }
act() {
  probe <<'PY'
held = open("d/1", O_RDONLY)
before = [stat(p).st_ino for p in ("e", "e/sub", "e/sub/x", "d/20")]
for n in range(1, 20): unlink(f"d/{n}"), put(f"d/{n}"), mkdir(f"d/dir{n}"), symlink("x", f"d/link{n}")
rename("e", "d/e"), link("d/20", "twin"), unlink("d/20"), truncate("twin", 0)
before == [stat(p).st_ino for p in ("d/e", "d/e/sub", "d/e/sub/x", "twin")]
numbers = [fstat(held).st_ino, *(lstat("d/" + name).st_ino for name in ls("d"))]
len(numbers) == len(set(numbers)), all(e.inode() == lstat(e.path).st_ino for e in scandir("d"))
[inode == stat(".").st_ino for name, inode, _, _ in getdents(open(".", O_RDONLY)) if name == "."]
PY
}
