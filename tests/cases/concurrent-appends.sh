# Appends from several processes, which race to make the first change, each land whole and once.
setup() { fill log 300000; echo >> log; }
act() {
  for writer in 1 2 3 4; do
    for line in {1..100}; do echo "writer $writer line $line" >> log; done &
  done
  wait
  grep -ac '^writer [1-4] line [0-9]*$' log; sort -o log log; cksum log
}
