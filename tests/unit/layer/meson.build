unit_sources += files(
  'journal_test.cpp',
)
