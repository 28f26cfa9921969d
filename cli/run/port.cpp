#include <fmt/core.h>

#include "cli/json.h"
#include "cli/output.h"
#include "cli/run/run_flag.h"

namespace stage::cli {
namespace {

class Port : public Verb {
 public:
  void declare(Arguments& arguments) override {
    arguments.optional("PORT", ports_, "[HOST_PORT:]PORT, where host port 0 picks a free one (else list them)");
    arguments.flag("--json", json_, "Print JSON");
    run_.declare(arguments);
  }

  int run(Context& context) override {
    const auto wanted = ports_ ? std::optional(sandbox::Publication::parse(*ports_)) : std::nullopt;
    const auto published = run_.choose(context, "run --publish " + ports_.value_or("PORT")).publish(wanted);
    if (json_) {
      print_json(published);
      return 0;
    }
    for (const sandbox::Publication& one : published) {
      print(wanted ? one.address() + "\n" : fmt::format("{:<6} {}\n", one.port, one.address()));
    }
    if (published.empty()) say("no port is published", "publish one: " + context.command("port 3000"));
    return 0;
  }

 private:
  static void print_json(const std::vector<sandbox::Publication>& published) {
    JsonWriter json = json_output();
    json.begin_object().key("ports").begin_array();
    for (const sandbox::Publication& one : published) {
      json.begin_object(JsonWriter::Layout::one_line).field("port", one.port).field("host_port", one.host_port);
      json.field("address", one.address()).end_object();
    }
    json.end_array().end_object();
  }

  std::optional<std::string> ports_;
  bool json_ = false;
  RunFlag run_;
};

const Registration<Port> port_verb("port", Group::work, "Make a server in a live run reachable from the host");

}  // namespace
}  // namespace stage::cli
