# A name that was just found missing is there as soon as anything makes it, also by moving an ancestor.
setup() { files source/sub/x file; }
act() {
  look() { for name in a b c d d/sub/x source/sub/x source/sub/y; do [ -e "$name" ] && printf '%s ' "$name"; done; echo; }
  look; ln file a; ln -s file b; mkfifo c; look; mv source d; look; files source/sub/y; look; rm -r d; mv source d; look
}
