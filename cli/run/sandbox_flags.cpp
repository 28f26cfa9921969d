#include "cli/run/sandbox_flags.h"

#include "cli/output.h"

namespace stage::cli {

void declare_sandbox_flags(Arguments& arguments, run::SandboxOptions& options) {
  arguments.option("--isolation", "namespace|landlock|none", options.isolation,
                   "How to confine the command (namespace)");
  arguments.option("--profile", "NAME", options.profile,
                   "An agent's options: a name, a file, or none (else by CMD's name)");
  arguments.flag("--no-checkpoints", options.without_checkpoints, "Do not have the agent checkpoint each of its steps");
  arguments.option("--allow-host", "HOST[:PORT]", options.hosts,
                   "Let the command reach a host, *.DOMAIN, or a set such as @npm");
  arguments.option("--publish", "[HOST_PORT:]PORT", options.published,
                   "Make a port inside reachable on the host's loopback");
  arguments.option("--forward", "[HOST:]PORT", options.forwarded,
                   "Make a port of the host appear on the sandbox's loopback");
  arguments.flag("--ssh-agent", options.ssh_agent, "Let the command sign with the keys of your ssh agent");
  arguments.option("--net", "none|host", options.network, "No network, or all of the host's");
  arguments.option("--env", "KEY[=VALUE]", options.environment, "Pass on, or set, an environment variable");
  arguments.flag("--inherit-env", options.inherit_environment, "Pass on the whole environment");
  arguments.option("--ro", "PATH", options.readable, "Show a path of the host, read-only");
  arguments.option("--rw", "PATH", options.writable, "Let the command change a path of the host; it is not staged");
  arguments.option("--hide", "PATH", options.hidden, "Hide a path");
  arguments.option("--put", "NAME=FILE", options.inputs, "Copy FILE into the view as NAME before the start");
  arguments.option("--timeout", "TIME", options.timeout, "End the command after this long, as 90, 500ms or 10m");
  arguments.option("--limit", "memory|cpu|files|procs=N", options.limits, "Limit a resource");
}

run::Invoker invoker_of(Context& context) {
  const auto absolute = [&context](const std::string& path) { return context.absolute(path); };
  return {context.stage(), context.prefix(), absolute, say};
}

}  // namespace stage::cli
