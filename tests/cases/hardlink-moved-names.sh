# An existing group stays one file while its names, and the directories that hold them, move.
setup() { files a/one; mkdir b c; ln a/one b/two; ln a/one c/three; files p; ln p q; }
act() {
  mv a moved; mv b/two b/renamed; echo more >> b/renamed
  stat -c '%n %h %s' moved/one b/renamed
  mv c moved/c; cat moved/c/three
  mv p r; mv q p; stat -c '%n %h' p r
}
