cli_sources = files(
  'context.cpp',
  'main.cpp',
  'output.cpp',
  'verb.cpp',
)
# The order of the verbs here is their order in --help.
subdir('run')
subdir('view')
subdir('review')
subdir('apply')
subdir('history')
subdir('report')
subdir('pack')
subdir('complete')

parser_lib = static_library('parser', 'parser.cpp',
  cpp_args: '-DSTAGE_VERSION="@0@"'.format(meson.project_version()),
  dependencies: [base_dep, cli11_dep],
  override_options: 'optimization=1',
)
cli_lib = static_library('cli', cli_sources,
  link_with: parser_lib,
  dependencies: [telemetry_dep, run_dep, undo_dep, review_dep, pack_dep, json_dep],
)
