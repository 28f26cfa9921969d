unit_sources += files(
  'layout_test.cpp',
  'network_test.cpp',
)
