unit_sources += files(
  'bases_test.cpp',
  'file_contents_test.cpp',
  'freshness_test.cpp',
  'journal_test.cpp',
  'layer_lock_test.cpp',
  'lookup_test.cpp',
  'node_table_test.cpp',
  'power_cut_test.cpp',
  'staged_tree_test.cpp',
  'unreliable_disk.cpp',
)
