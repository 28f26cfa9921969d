cli_sources += files(
  'changes_json.cpp',
)
