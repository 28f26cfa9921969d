state_lib = static_library('state',
  'state.cpp',
  'transaction.cpp',
  dependencies: [base_dep],
)
state_dep = declare_dependency(link_with: state_lib, dependencies: [base_dep])
