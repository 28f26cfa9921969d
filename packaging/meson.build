datadir = get_option('datadir')
install_data('completions/stage.bash', install_dir: datadir / 'bash-completion/completions', rename: 'stage')
install_data('completions/stage.zsh', install_dir: datadir / 'zsh/site-functions', rename: '_stage')
install_data('completions/stage.fish', install_dir: datadir / 'fish/vendor_completions.d')
install_subdir('fleet', install_dir: datadir / 'stage')

# Not under /etc: AppArmor 3 cannot parse it. The package's postinst links it there if AppArmor 4 is present.
configure_file(
  input: 'apparmor.in',
  output: 'stage',
  configuration: {'bindir': get_option('prefix') / get_option('bindir')},
  install_dir: datadir / 'stage/apparmor',
)
