# New links to untouched, edited and new files share content, mode and inode, and outlive the first name.
setup() { files untouched edited orphaned dir/keep taken; }
act() {
  ln untouched dir/untouched
  echo more >> edited; ln edited dir/edited; echo again >> dir/edited
  echo new > new; ln new dir/new; ln dir/new third; chmod 600 third; rm new
  ln orphaned heir; rm orphaned
  ln -f dir/keep taken
  stat -c '%n %h %a' untouched edited dir/* third heir taken; contents
}
