cli_sources += files(
  'pack.cpp',
  'unpack.cpp',
  'summary.cpp',
)
