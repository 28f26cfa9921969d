# Entries that stay are listed exactly once while others come and go, they are edited, and another reader lists too.
setup() { mkdir d; (cd d; touch stay-{1..400} go-{1..200}); }
act() {
  probe <<'PY'
fd, seen, turns = open("d", O_RDONLY), [], iter(range(1, 201))
def churn(n):
    unlink(f"d/go-{n}"), put(f"d/a-{n}"), put(f"d/z-{n}"), put(f"d/stay-{n * 2}", b"edited")
    if n % 10 == 0: ls("d")
while batch := getdents(fd, 512):
    seen += [entry[0] for entry in batch]
    if n := next(turns, None): churn(n)
for n in turns: churn(n)
stayed = [name for name in seen if name.startswith("stay")]
len(stayed), len(set(stayed)), len(ls("d"))
PY
}
