#include "observe/report.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/output.h"
#include "cli/report/many_tasks.h"
#include "cli/report/observed.h"
#include "cli/report/otlp_file.h"
#include "cli/report/policy_flags.h"
#include "cli/review/pager.h"
#include "cli/review/status_home.h"
#include "cli/verb.h"
#include "stager/review/page_review.h"
#include "stager/review/stage_report.h"

namespace stage::cli {
namespace {

std::vector<observe::Op> ops_named(const std::vector<std::string>& names) {
  std::vector<observe::Op> ops;
  for (const std::string& name : names) {
    if (const auto op = observe::op_named(name)) {
      ops.push_back(*op);
    } else if (name == "rename") {
      ops.insert(ops.end(), {observe::Op::rename_from, observe::Op::rename_to});
    } else {
      std::string known = "use one of:";
      for (size_t each = 0; each < observe::kOpCount; ++each) {
        known.append(" ").append(name_of(static_cast<observe::Op>(each)));
      }
      throw Error(fmt::format("'{}' is not an operation", printable(name)), known, ExitCode::usage);
    }
  }
  return ops;
}

class ReportVerb : public Verb {
 public:
  void declare(Arguments& arguments) override {
    arguments.rest("PATH", paths_, "Only what is at or under these paths");
    arguments.choice("--format", {"table", "json", "csv", "html", "otlp"}, format_,
                     "Else by the ending of -o FILE, else table");
    arguments.flag("--json", json_, "The same as --format json");
    arguments.option("-o,--output", "FILE", output_, "Write to this file");
    arguments.option("--run", "ID", run_, "Only this run; `last` is the latest");
    arguments.option("--rule", "ID", rules_, "Only hits on this rule, or on a class such as fs.deny");
    arguments.option("--op", "OP", ops_, "Only this operation");
    arguments.flag("--home", home_, "The home directory, instead of the workspace");
    arguments.flag("--own", own_, "What your own programs did in the view, instead of the runs");
    arguments.flag("--events", events_, "List the events");
    arguments.flag("--all", all_, "Do not shorten the table to fit a screen");
    many_.declare(arguments);
  }

  int run(Context& context) override {
    const std::string format = chosen_format();
    if (many_.is_wanted())
      return many_.report(context,
                          {format, output_, paths_, rules_, ops_named(ops_), all_, run_ || events_ || home_ || own_});
    const std::vector<std::string> paths = home_ ? home_paths(context, paths_) : context.workspace_paths(paths_);
    observe::Filter filter{.paths = paths, .ops = ops_named(ops_)};
    const store::Stage& stage = context.stage_to_read();
    if (own_ && (home_ || run_))
      throw Error("--own is about no run and no home directory", "drop one of them", ExitCode::usage);
    store::Catalogue catalogue = current_catalogue(context, own_ ? store::Book::own : store::Book::workspace);
    filter.mount_id = mount_of_run(catalogue, run_);
    std::optional<store::Catalogue> of_home = home_catalogue(stage);
    const store::Book book = home_ ? store::Book::home : own_ ? store::Book::own : store::Book::workspace;
    stager::StageReport assembled(stage, catalogue, of_home ? &*of_home : nullptr, {book, filter, rules_});
    observe::Review review;
    if (format == "html" && book == store::Book::workspace) {
      const policy::Rules rules = stage.exists() ? rules_in_force(context) : policy::Rules();
      review = stager::review_for_page(stage, rules, catalogue, assembled.filter());
    }
    const std::string narrowing = filter_text(filter);
    observe::Report& report = assembled.read(!narrowing.empty() && !home_ && (format == "html" || format == "table"));
    report.filter_text = narrowing;

    const bool to_file = output_ && output_ != "-";
    if (to_file) redirect_output(context.absolute(*output_));
    const observe::TableOptions table{all_, context.wants_color(STDOUT_FILENO)};
    const auto write_report = [&] { write(stage, format, report, review, table); };
    if (format == "table" && (events_ || all_)) {
      page(write_report);
    } else {
      write_report();
      flush_results();
    }
    return many_.judge(context, filter.mount_id);
  }

 private:
  // The catalogue of the home view. If it cannot be read, that is an Error with --home, and otherwise only a warning.
  std::optional<store::Catalogue> home_catalogue(const store::Stage& stage) const {
    try {
      return store::Catalogue(stage, store::Book::home);
    } catch (const Error& error) {
      if (home_) throw;
      say(fmt::format("warning: the home directory is left out: {}", error.what()));
      return std::nullopt;
    }
  }

  std::string filter_text(const observe::Filter& filter) const {
    std::string text;
    const auto add = [&](std::string_view lead, const std::vector<std::string>& items) {
      for (const std::string& item : items) {
        text +=
            fmt::format("{}{}", &item == items.data() ? fmt::format("{}{} ", text.empty() ? "" : "; ", lead) : " or ",
                        item.empty() ? "." : printable(item));
      }
    };
    if (run_) add("run", {*run_});
    add("rule", rules_);
    add("operation", ops_);
    add("at or under", filter.paths);
    return text;
  }

  std::string chosen_format() const {
    if (json_ && !format_.empty() && format_ != "json") {
      throw Error("--json cannot go with --format " + format_, "drop one of them", ExitCode::usage);
    }
    if (json_ || !format_.empty()) return json_ ? "json" : format_;
    for (const char* format : {"json", "csv", "html"}) {
      if (output_ && output_->ends_with(fmt::format(".{}", format))) return format;
    }
    return "table";
  }

  void write(const store::Stage& stage, const std::string& format, const observe::Report& report,
             const observe::Review& review, const observe::TableOptions& table) const {
    if (format == "json") return observe::write_json(report, events_, print);
    if (format == "html") return observe::write_html(report, review, print);
    if (format == "table") return (events_ ? observe::write_event_table : observe::write_table)(report, table, print);
    if (format == "otlp") {
      print_otlp(stage, report, home_ ? store::Volume::home : store::Volume::workspace);
    } else {
      (events_ ? observe::write_event_csv : observe::write_csv)(report, print);
    }
    for (const std::string& sentence : report.limits()) say(sentence);  // CSV and OTLP have no place for the caveats.
  }

  std::vector<std::string> paths_;
  std::string format_;
  bool json_ = false;
  std::optional<std::string> output_;
  std::optional<std::string> run_;
  std::vector<std::string> rules_;
  std::vector<std::string> ops_;
  bool home_ = false;
  bool own_ = false;
  bool events_ = false;
  bool all_ = false;
  ManyTasks many_;
};

const Registration<ReportVerb> report_verb("report", Group::observe,
                                           "Show what was read, changed and denied, and by what");

}  // namespace
}  // namespace stage::cli
