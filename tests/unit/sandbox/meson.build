unit_sources += files(
  'gateway_test.cpp',
  'layout_test.cpp',
  'network_test.cpp',
)
