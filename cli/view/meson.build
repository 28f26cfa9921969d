cli_sources += files(
  'mount.cpp',
  'base_flags.cpp',
  'opening.cpp',
  'unmount.cpp',
  'view_flags.cpp',
)
