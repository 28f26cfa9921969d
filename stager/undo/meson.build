undo_lib = static_library('undo', 'undo.cpp', dependencies: [land_dep])
undo_dep = declare_dependency(link_with: undo_lib, dependencies: [land_dep])
