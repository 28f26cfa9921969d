# Names of 255 bytes can be made, deleted and renamed; 256 is too long; a symlink's target may have 4,095.
setup() { files "$(printf 'f%.0s' {1..255})" "$(printf 'd%.0s' {1..255})/x" "$(printf 'e%.0s' {1..255})"; }
act() {
  probe <<'PY'
unlink("f" * 255), rename("d" * 255, "m" * 255), put("e" * 255, b"more", "ab"), put("n" * 255), mkdir("\xe9" * 127 + "x")
put("n" * 256)
mkdir("n" * 256)
stat("n" * 256)
rename("n" * 255, "n" * 256)
link("n" * 255, "n" * 256)
symlink("x", "n" * 256)
symlink("t" * 4095, "long"), len(readlink("long")), lstat("long").st_size
symlink("t" * 4096, "longer")
[len(name) for name in ls()], statvfs(".").f_namemax
PY
}
