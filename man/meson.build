scdoc = find_program('scdoc', required: false)
if not scdoc.found()
  warning('scdoc is missing, so no man pages will be installed')
  subdir_done()
endif

pages = run_command('find', meson.current_source_dir(), '-name', '*.scd', '-printf', '%f ', check: true)
foreach source : pages.stdout().split()
  parts = source.split('.')
  custom_target(
    input: source,
    output: parts[0] + '.' + parts[1],
    command: scdoc,
    feed: true,
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man' + parts[1],
  )
endforeach
