stager_sources = files(
)
subdir('apply')
subdir('history')

stager_lib = static_library('stager', stager_sources, dependencies: [control_dep])
stager_dep = declare_dependency(link_with: stager_lib, dependencies: control_dep)
