journal_lib = static_library('journal',
  'amendment.cpp',
  'compaction.cpp',
  'journal.cpp',
  'journal_format.cpp',
  'journal_reader.cpp',
  'outline_file.cpp',
  'outlining.cpp',
  'recovery.cpp',
  dependencies: [data_dep],
)
journal_dep = declare_dependency(link_with: journal_lib, dependencies: [data_dep])
