# A write, truncation or chown clears the set-id bits exactly when ext4 does for this user.
setup() { files written cut emptied owned moved locking; chmod 6755 ./*; chmod 2644 locking; }
act() {
  echo more >> written; truncate -s 1 cut; : > emptied; chown "$(id -u)" owned; mv moved renamed; echo more >> locking
  echo new > new; chmod 4755 new; echo more >> new
  stat -c '%n %a' ./*
}
