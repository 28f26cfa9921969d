unit_sources += files(
  'journal_test.cpp',
  'lookup_test.cpp',
)
