# Loading the shared library would add to the start of every command.
crypto_dep = dependency('libcrypto', static: true)

base_lib = static_library('base',
  'clock.cpp',
  'codec.cpp',
  'columns.cpp',
  'error.cpp',
  'fault.cpp',
  'fd.cpp',
  'files.cpp',
  'hash.cpp',
  'json_reader.cpp',
  'json_writer.cpp',
  'log.cpp',
  'mount_table.cpp',
  'path.cpp',
  'process.cpp',
  'remedy.cpp',
  'sha.cpp',
  'socket.cpp',
  'style.cpp',
  'text.cpp',
  'ticker.cpp',
  'waiting.cpp',
  include_directories: includes,
  dependencies: [crypto_dep, fmt_dep, json_dep, spdlog_dep, xxhash_dep, threads_dep],
)
base_dep = declare_dependency(link_with: base_lib, include_directories: includes, dependencies: [fmt_dep, threads_dep])
