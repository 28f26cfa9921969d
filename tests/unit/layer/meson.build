unit_sources += files(
  'journal_test.cpp',
  'lookup_test.cpp',
  'power_cut_test.cpp',
  'unreliable_disk.cpp',
)
