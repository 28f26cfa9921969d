unit_sources += files(
  'path_test.cpp',
  'text_test.cpp',
)
