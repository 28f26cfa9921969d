# What a case may call beside ordinary programs.

# Runs Python from standard input, and prints each statement's value or errno.
probe() { python3 -IS "${BASH_SOURCE[0]%/*}/probe.py"; }

# Makes each file, with its parents; it holds its own name.
files() {
  local name
  for name; do
    [[ $name != */* || -d ${name%/*} ]] || mkdir -p "${name%/*}"
    echo "$name" > "$name"
  done
}

# fill FILE SIZE: no two stretches of it are alike.
fill() { seq 1000000 | head -c "$2" > "$1"; }

# Every entry, and every line of every file.
contents() {
  find . -mindepth 1 -printf '%y %p\n' | sort
  grep -r '' . | sort
}
