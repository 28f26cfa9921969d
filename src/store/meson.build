store_lib = static_library('store',
  'cache.cpp',
  'catalogue.cpp',
  'database.cpp',
  'labels.cpp',
  'presence.cpp',
  'reserve.cpp',
  'sealed_file.cpp',
  'stage.cpp',
  'stand_in.cpp',
  dependencies: [base_dep, sqlite_dep],
)
store_dep = declare_dependency(link_with: store_lib, dependencies: base_dep)
