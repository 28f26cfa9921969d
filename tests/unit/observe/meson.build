unit_sources += files(
  'recorder_test.cpp',
  'watchers_test.cpp',
)
