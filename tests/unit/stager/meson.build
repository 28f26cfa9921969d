unit_sources += files(
  'guards_test.cpp',
  'hunks_test.cpp',
  'references_test.cpp',
  'replay_test.cpp',
)
