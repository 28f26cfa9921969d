# What passes between a stage and the real home directory.
home_lib = static_library('home',
  'carrier.cpp',
  'database_check.cpp',
  'home_paths.cpp',
  'logins.cpp',
  'real_home.cpp',
  'rescue.cpp',
  'sharing.cpp',
  'tokens.cpp',
  dependencies: [layer_dep],
)
home_dep = declare_dependency(link_with: home_lib, dependencies: [layer_dep])
