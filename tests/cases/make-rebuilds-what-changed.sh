# make rebuilds nothing in an untouched tree, and then just what an edit affects.
setup() {
  files a.in b.in; touch -d @1200000000 ./*.in
  printf 'all: a.out b.out\n%%.out: %%.in\n\tcp $< $@\n' > Makefile; make -s; touch -d @1300000000 ./*.out
}
act() { make; chmod 600 b.in; echo more >> a.in; make; make; }
