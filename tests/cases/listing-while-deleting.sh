# Deleting entries as they are listed, a few at a time, skips none and repeats none.
setup() { mkdir d; (cd d; touch old-{1..600}); }
act() {
  probe <<'PY'
for n in range(300): put(f"d/new-{n}")
fd, seen = open("d", O_RDONLY), []
while batch := getdents(fd, 512):
    for name in (entry[0] for entry in batch if entry[0][0] != "."):
        seen.append(name), unlink(name, dir_fd=fd)
len(seen), len(set(seen)), rmdir("d")
PY
}
