sandbox_lib = static_library('sandbox',
  dependencies: [base_dep],
)
sandbox_dep = declare_dependency(link_with: sandbox_lib, dependencies: [base_dep])
