# A program and a shared library can be compiled, archived, linked, stripped, run and rebuilt.
setup() {
  echo 'int value(void) { return 7; }' > lib.c; echo 'int value(void); int main(void) { return value(); }' > main.c
}
act() {
  gcc -c main.c; ar rcsD main.a main.o; gcc -shared -o libv.so lib.c; gcc -o app main.a -L. -lv; strip app
  LD_LIBRARY_PATH=. ./app; echo "exit $?"
  sed -i s/7/9/ lib.c; gcc -shared -o libv.so lib.c
  LD_LIBRARY_PATH=. ./app; echo "exit $?"
}
