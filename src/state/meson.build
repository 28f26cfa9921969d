state_lib = static_library('state',
  'directory_rules.cpp',
  'expansion.cpp',
  'file_rules.cpp',
  'invariants.cpp',
  'link_counts.cpp',
  'normal_form.cpp',
  'rebase.cpp',
  'state.cpp',
  'transaction.cpp',
  'wanted_view.cpp',
  dependencies: [base_dep],
)
state_dep = declare_dependency(link_with: state_lib, dependencies: [base_dep])
