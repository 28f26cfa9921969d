# Each of file, directory, symlink and fifo can take the place of each other.
make_entry() {
  case $1 in
    file) echo "$3" > "$2" ;;
    dir) mkdir -p "$2/sub"; echo "$3" > "$2/sub/$3" ;;
    link) ln -s "$3" "$2" ;;
    fifo) mkfifo "$2" ;;
  esac
}
setup() { for name in {file,dir,link,fifo}-{file,dir,link,fifo}; do make_entry "${name%-*}" "$name" old; done; }
act() {
  for name in *; do rm -r "$name"; make_entry "${name#*-}" "$name" new; done
  find . -mindepth 1 -printf '%y %p %l\n' | sort
}
