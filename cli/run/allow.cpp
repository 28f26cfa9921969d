
#include "base/text.h"
#include "cli/json.h"
#include "cli/output.h"
#include "cli/run/run_flag.h"

namespace stage::cli {
namespace {

class Allow : public Verb {
 public:
  void declare(Arguments& arguments) override {
    arguments.rest("HOST", patterns_, "HOST[:PORT], *.DOMAIN, or a set such as @npm (else list what is allowed)");
    arguments.flag("--json", json_, "Print JSON");
    run_.declare(arguments);
  }

  int run(Context& context) override {
    sandbox::AllowedHosts added;
    for (const std::string& pattern : patterns_) added.add(pattern);
    const std::string start = "run --allow-host " + (patterns_.empty() ? "HOST" : shell_quoted(patterns_[0]));
    const std::vector<std::string> allowed = run_.choose(context, start).allow(patterns_);
    if (json_) {
      json_output().begin_object().field("allowed_hosts", allowed).end_object();
    } else if (patterns_.empty()) {
      for (const std::string& host : allowed) print(host + "\n");
      if (allowed.empty()) say("no host is allowed", "allow one: " + context.command("allow HOST"));
    } else {
      say("allowed until the run ends: " + joined(added.texts()));
    }
    return 0;
  }

 private:
  std::vector<std::string> patterns_;
  bool json_ = false;
  RunFlag run_;
};

const Registration<Allow> allow_verb("allow", Group::work, "Let a live run reach a host");

}  // namespace
}  // namespace stage::cli
