# The ways in which editors save: by rename, by moving the old file to a backup, in place, and with sed -i and patch.
setup() { files renamed backed-up in-place sed patched; chmod 755 ./*; }
act() {
  echo new > .renamed.tmp; chmod --reference renamed .renamed.tmp; sync .renamed.tmp; mv .renamed.tmp renamed
  mv backed-up backed-up~; echo new > backed-up; chmod 755 backed-up; rm backed-up~
  cp -p in-place in-place~; echo new > in-place
  sed -i.bak s/sed/new/ sed
  echo new | diff -u patched - | patch -s patched
  stat -c '%n %a' ./*; contents
}
