profile_entries = []
foreach agent : ['aider', 'amp', 'claude', 'cline', 'codex', 'copilot', 'gemini', 'goose', 'opencode', 'qwen']
  profile = 'profiles' / agent + '.json'
  profile_entries += 'BuiltInProfile{"' + agent + '", R"json(' + import('fs').read(profile) + ')json"}'
  install_data(profile, install_dir: get_option('datadir') / 'stage/profiles')
endforeach
configure_file(input: 'built_in_profiles.h.in', output: 'built_in_profiles.h',
  configuration: {'PROFILES': ', '.join(profile_entries)},
)

run_lib = static_library('run',
  'aftermath.cpp',
  'agent_files.cpp',
  'agent_setup.cpp',
  'also.cpp',
  'answers.cpp',
  'attachment.cpp',
  'background_run.cpp',
  'base_url.cpp',
  'contest.cpp',
  'fingerprint.cpp',
  'hidden.cpp',
  'home_files.cpp',
  'home_losses.cpp',
  'hook_label.cpp',
  'inputs.cpp',
  'inside.cpp',
  'keyed_file.cpp',
  'live_run.cpp',
  'opening.cpp',
  'own_config.cpp',
  'pinned_copy.cpp',
  'placement.cpp',
  'policy_options.cpp',
  'prerequisites.cpp',
  'profile.cpp',
  'profile_file.cpp',
  'profile_notice.cpp',
  'race.cpp',
  'request.cpp',
  'sandbox_options.cpp',
  'script.cpp',
  'session.cpp',
  'settings.cpp',
  'sharing.cpp',
  'throwaway.cpp',
  'variables.cpp',
  'visit.cpp',
  dependencies: [bundle_dep, sync_dep, git_view_dep, server_dep, telemetry_dep, json_dep, libgit2_headers_dep],
)
run_dep = declare_dependency(link_with: run_lib, dependencies: [bundle_dep, sync_dep, git_view_dep, server_dep])
