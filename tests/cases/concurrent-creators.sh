# Of processes that race for a name with mkdir, O_EXCL or link, exactly one wins, also if the name was just deleted.
setup() { files {1..20}.file source; }
act() {
  rm ./*.file
  for _ in 1 2 3 4; do
    for n in {1..20}; do
      mkdir "$n.dir" && echo mkdir; (set -C; : > "$n.file") && echo create; ln source "$n.link" && echo link
    done 2> /dev/null &
  done | sort | uniq -c
}
