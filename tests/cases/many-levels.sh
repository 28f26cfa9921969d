# A tree three hundred levels deep can be edited at the bottom, moved at the top and cut in the middle.
setup() { files "$(printf 'd/%.0s' {1..300})leaf"; }
act() {
  echo more >> "$(printf 'd/%.0s' {1..300})leaf"; mv d top
  mv "top/$(printf 'd/%.0s' {1..149})d" half; rm -r top/d/d
  find . -type f -printf '%d %s\n'; find . | wc -l
}
