cli_sources += files(
  'mount.cpp',
  'opening.cpp',
  'unmount.cpp',
  'view_flags.cpp',
)
