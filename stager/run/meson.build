profile_entries = []
foreach agent : ['aider', 'claude', 'codex', 'gemini', 'opencode']
  profile = 'profiles' / agent + '.json'
  profile_entries += 'BuiltInProfile{"' + agent + '", R"json(' + import('fs').read(profile) + ')json"}'
  install_data(profile, install_dir: get_option('datadir') / 'stage/profiles')
endforeach
configure_file(input: 'built_in_profiles.h.in', output: 'built_in_profiles.h',
  configuration: {'PROFILES': ', '.join(profile_entries)},
)

run_lib = static_library('run',
  'attachment.cpp',
  'background_run.cpp',
  'contest.cpp',
  'fingerprint.cpp',
  'inputs.cpp',
  'inside.cpp',
  'logins.cpp',
  'pinned_copy.cpp',
  'placement.cpp',
  'profile.cpp',
  'request.cpp',
  'session.cpp',
  'settings.cpp',
  'throwaway.cpp',
  dependencies: [bundle_dep, sync_dep, git_view_dep, server_dep],
)
run_dep = declare_dependency(link_with: run_lib, dependencies: [bundle_dep, sync_dep, git_view_dep, server_dep])
