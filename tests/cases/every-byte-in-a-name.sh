# Each byte but NUL and the slash can be a name, alone or among dots.
setup() { probe <<< 'for byte in set(range(1, 256)) - {46, 47}: put(bytes([byte]), b"old")'; }
act() {
  probe <<'PY'
for byte in set(range(1, 256)) - {46, 47}:
    name = bytes([byte])
    [unlink, lambda n: rename(n, b".." + n), lambda n: put(n, b"new", "ab")][byte % 3](name)
mkdir("..."), put(".../.git"), put(".../journal"), put(".../.fuse_hidden0000000100000001"), put(".../.nfs0001")
ls(), ls("...")
PY
}
