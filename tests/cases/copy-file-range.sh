# copy_file_range copies between any two of untouched, small and large files, within one, and up to the end only.
setup() { fill source 300000; fill target 20000; fill self 10000; }
act() {
  probe <<'PY'
def copy(source, target, count, start, at):
    r, w = open(source, O_RDONLY), open(target, O_RDWR | O_CREAT, 0o644)
    pread(w, 1 << 20, 0)
    done = 0
    while done < count and (step := copy_file_range(r, w, count - done, start + done, at + done)): done += step
    return done, fstat(w).st_size, pread(w, 12, max(0, at - 4))
put("small", b"0123456789"), put("neighbour", b"not to be copied")
copy("source", "whole", 1 << 30, 0, 0)
copy("source", "target", 5000, 123, 777)
copy("small", "target", 99, 4, 19998)
copy("source", "small", 3, 50, 2)
copy("whole", "gap", 10, 299995, 100000)
copy("source", "nothing", 10, 300000, 50)
copy("self", "self", 1000, 0, 5000)
copy("self", "self", 1000, 0, 500)
PY
  cp --reflink=auto source copied; echo more >> source; cksum ./*
}
