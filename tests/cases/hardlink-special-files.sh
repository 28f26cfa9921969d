# Symlinks and fifos can have several names too.
setup() { files target; ln -s target old-link; ln -P old-link old-twin; mkfifo old-fifo; }
act() {
  ln -s nowhere new-link; ln -P new-link new-twin; ln -P old-link third; rm old-twin
  ln old-fifo fifo-twin; chmod 600 fifo-twin
  stat -c '%N %h %A' ./*
}
