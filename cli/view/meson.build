cli_sources += files(
  'mount.cpp',
  'unmount.cpp',
  'view_flags.cpp',
)
