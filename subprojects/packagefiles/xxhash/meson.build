project('xxhash', 'c', version: '0.8.1')

xxhash_dep = declare_dependency(
  link_with: static_library('xxhash', 'xxhash.c'),
  include_directories: include_directories('.', is_system: true),
)
