# Adds to a container engine's default seccomp profile the calls that `stage run` needs. With no capability in the
# container, the kernel allows them only inside a user namespace.
#
#   jq --arg isolation namespace -f seccomp.jq default.json > stage.json
{
  landlock: ["unshare", "mount", "umount2"],
  namespace: ["unshare", "mount", "umount2", "clone", "pivot_root"]
}[$isolation] as $calls
| if $calls == null then error("--arg isolation takes namespace or landlock") else . end
| .syscalls |= map(.names -= $calls | select(.names != [])) + [{names: $calls, action: "SCMP_ACT_ALLOW"}]
