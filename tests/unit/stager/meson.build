unit_sources += files(
  'hunks_test.cpp',
  'references_test.cpp',
)
