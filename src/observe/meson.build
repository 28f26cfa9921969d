observe_lib = static_library('observe',
  'batch.cpp',
  'callers.cpp',
  'counters.cpp',
  'fold.cpp',
  'path_table.cpp',
  'queries.cpp',
  'recorder.cpp',
  'saver.cpp',
  dependencies: [store_dep],
)
observe_dep = declare_dependency(link_with: observe_lib, dependencies: [store_dep])
