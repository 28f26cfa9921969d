unit_sources += files(
  'guards_test.cpp',
  'json_test.cpp',
  'matcher_test.cpp',
)
