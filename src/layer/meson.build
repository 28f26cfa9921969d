layer_lib = static_library('layer',
  'compaction.cpp',
  'data_store.cpp',
  'journal.cpp',
  'journal_format.cpp',
  'journal_reader.cpp',
  'snapshot.cpp',
  'state.cpp',
  'transaction.cpp',
  'workspace.cpp',
  dependencies: store_dep,
)
layer_dep = declare_dependency(link_with: layer_lib, dependencies: store_dep)
