bundle_lib = static_library('bundle',
  'bundle_file.cpp',
  'change_list.cpp',
  'record.cpp',
  'rule_lists.cpp',
  'sandbox_sections.cpp',
  'seal.cpp',
  'staged_files.cpp',
  'stored.cpp',
  'writer.cpp',
  dependencies: [apply_dep, sandbox_dep, json_dep],
)
bundle_dep = declare_dependency(link_with: bundle_lib, dependencies: [apply_dep, sandbox_dep])
