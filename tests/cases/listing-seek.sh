# A saved offset resumes a listing at the same place, on any handle, and a rewind shows what has changed.
setup() { mkdir d; (cd d; touch {1..300}); }
act() {
  probe <<'PY'
def rest(fd):
    return [entry for batch in iter(lambda: getdents(fd), []) for entry in batch]
names = lambda entries: [entry[0] for entry in entries]
put("d/new"), unlink("d/7")
fd, other = open("d", O_RDONLY), open("d", O_RDONLY)
whole = rest(fd)
len(whole), names(whole).count("."), names(whole).count("..")
[(lseek(d, whole[at][2], SEEK_SET) > 0, names(rest(d)) == names(whole[at + 1:])) for d in (fd, other) for at in (200, 5, 301)]
put("d/later"), unlink("d/8"), lseek(fd, 0, SEEK_SET), set(names(rest(fd))) ^ set(names(whole)) == {"later", "8"}
PY
}
