unit_sources += files(
  'mount_table_test.cpp', 'path_test.cpp', 'remedy_test.cpp',
  'text_test.cpp',
)
