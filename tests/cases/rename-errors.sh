# rename(2) refuses what ext4 refuses, whether the entries are untouched, emptied or new, and a refusal changes nothing.
setup() { files full/x emptied/x src/sub/y file twin; ln twin twin2; mkdir empty; ln -s src link; }
act() {
  probe <<'PY'
rename("src", "full")
rename("src", "file")
rename("file", "empty")
rename("src", "src/sub/inside")
rename("src/sub", "src")
rename("absent", "x")
rename("file", "absent/x")
rename("file", "twin/x")
rename("src", "link")
rename("src", "src"), rename("file", "file")
rename("twin", "twin2"), stat("twin").st_nlink
put("empty/new"), rename("src", "empty")
unlink("emptied/x"), rename("src", "emptied"), ls("emptied"), ls()
PY
}
