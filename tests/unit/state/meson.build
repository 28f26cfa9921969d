unit_sources += files(
  'invariants_test.cpp',
  'rebase_test.cpp',
  'state_test.cpp',
)
