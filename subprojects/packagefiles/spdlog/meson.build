project('spdlog', 'cpp', version: '1.10.0')

spdlog_dep = declare_dependency(
  compile_args: '-DSPDLOG_FMT_EXTERNAL',
  include_directories: include_directories('include', is_system: true),
  dependencies: [dependency('fmt'), dependency('threads')],
)
