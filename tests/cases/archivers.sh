# tar, cp -a and rsync copy a tree with its links, modes and times, over an existing one too.
setup() {
  files src/a src/sub/b dest/stale dest/sub/b; ln src/a src/sub/twin; ln -s ../a src/sub/link; chmod 750 src/sub; chmod 444 src/a
  find src -exec touch -h -d @1200000000 {} +
}
act() {
  mkdir untarred; tar -C src -c . | tar -C untarred -xp; tar -C src -c . | tar -C untarred -xp
  cp -a src copied; rsync -aH --delete src/ dest; rsync -aHi --delete src/ dest
  find untarred copied dest -printf '%p %y %m %n %T@\n' | sort
}
