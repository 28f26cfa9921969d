unit_sources += files(
  'journal_test.cpp',
  'state_test.cpp',
)
