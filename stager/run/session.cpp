#include "stager/run/session.h"

#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <list>

#include "base/clock.h"
#include "base/text.h"
#include "base/waiting.h"
#include "control/editor.h"
#include "observe/signals.h"
#include "stager/bundle/writer.h"
#include "stager/history/checkpoint_socket.h"
#include "stager/run/agent_setup.h"
#include "stager/run/placement.h"

namespace stage::run {
namespace {

class Session {
 public:
  Session(const store::Stage& stage, RunRequest& request)
      : stage_(stage), request_(request), record_(begin_record(request.plan.command)) {}

  bundle::RunRecord run(const std::function<void()>& on_admission) && {
    try {
      execute(on_admission);
    } catch (const Error& error) {
      record_.failure = error;
    }
    record_.run.ended_ms = Time::now().unix_ms();
    if (attachment_) wind_up();
    record_.conclude();
    save();
    return std::move(record_);
  }

 private:
  void execute(const std::function<void()>& on_admission) {
    attachment_.emplace(attach(stage_, request_));
    for (const Also& also : request_.also) also_.emplace_back(stage_, request_, also);
    sandbox_.emplace(request_.attached);
    record_.run.mount_id = attachment_->server.mount_id;
    // The start of the run is recorded in another thread, since the server is writing to the catalogue just now and we
    // would wait for its lock. Until this function returns, only that thread touches the catalogue and the warnings.
    const auto announcement = std::async(std::launch::async, [this, run = record_.run] {
      use_catalogue([&](store::Catalogue& catalogue) { catalogue.save_run(run); });
    });
    Placement placement = place(stage_, *attachment_, also_, request_, record_.run.id);
    if (on_admission) on_admission();
    warn_of_unwatched_questions();
    if (request_.profile) agent_.emplace(stage_, request_, placement.plan);
    for (const Input& input : request_.inputs) put_input(input, attachment_->server.mount_point);
    if (request_.on_start) request_.on_start(record_.run);
    const stager::CheckpointServer checkpoints(stage_, placement.checkpoint_socket);
    record_.outcome = sandbox_->run(placement.plan);
  }

  void warn_of_unwatched_questions() const {
    const auto asks = [](const policy::Rule& rule) { return rule.rule_class == policy::Class::ask; };
    const policy::Rules& rules = request_.view.rules;
    if (attachment_->server.watchers > 0 || std::none_of(rules.begin(), rules.end(), asks)) return;
    request_.say("warning: nobody is watching, so what `ask` rules match is denied",
                 fmt::format("answer in another terminal: stage -s {} watch", stage_.name()));
  }

  // Finishes the run. Each step is tried even if an earlier one has failed.
  void wind_up() {
    if (record_.outcome && agent_) agent_->finish();
    if (record_.outcome) {
      attempt("the end of the run was not checkpointed",
              [this] { record_.run.mark = control::Editor(stage_).mark(layer::MarkKind::run, record_.run.id).id; });
    }
    attempt("a login or a conversation may have stayed in the stage", [this] {
      stop_sharing(*attachment_, request_);
      for (std::string& note : home::take_notes(stage_)) record_.warnings.push_back(std::move(note));
    });
    for (AlsoRun& also : also_)
      attempt("the run was not recorded in " + printable(also.stage().workspace()), [&] { also.finish(record_); });
    leave_server();
    // A server that ends saves everything by itself.
    if (!counters_are_final_)
      attempt("the run's changes may not be on disk yet", [this] { control::Editor(stage_).sync(); });
    attempt("the changes could not be listed", [this] { list_changes(); });
    if (record_.outcome && request_.layout.find(sandbox::Place::Kind::home) != nullptr)
      attempt("what the run did in the home directory could not be listed", [this] { look_at_home(); });
  }

  void look_at_home() {
    record_.home_work = stager::find_home_work(stage_);
    store::Catalogue catalogue(stage_, store::Book::home);
    record_.home_alerts = observe::signals_of(catalogue, record_.run.mount_id);
  }

  void leave_server() {
    try {
      has_company_ = attachment_->joined || attachment_->client.info().runs > 1;
      if (has_company_) attachment_->client.flush_counters();
      counters_are_final_ = attachment_->client.detach();
    } catch (const Error& error) {
      if (error.cause() == kStalled) {
        request_.say(fmt::format("warning: the view stays mounted: {}", error.what()), error.remedy().text());
        return;
      }
      if (record_.failure) return;
      record_.failure.emplace(fmt::format("the view's server was lost during the run: {}", error.what()),
                              Remedy::command("what had been written is in the stage: ", "status"));
    }
  }

  void list_changes() {
    files_.emplace(stage_, record_.run.mark, request_.view.rules);
    const stager::Changes& changes = files_->overview.changes();
    record_.changes = stager::summarize(changes);
    record_.changes->in_git += files_->in_git_volume;
    record_.changes->commits = files_->commits;
    record_.guarded = std::count_if(changes.begin(), changes.end(), [](const stager::Change& change) {
      return change.guarded && !change.is_directory();
    });
  }

  void save() {
    // If the stage was busy and this run was refused, nothing is recorded: the history belongs to the run that has the
    // stage.
    const bool was_turned_away = !attachment_ && record_.failure->cause() == EBUSY;
    if (!was_turned_away) use_catalogue([this](store::Catalogue& catalogue) { save_to(catalogue); });
    if (record_.bundle.empty()) draft();
  }

  void save_to(store::Catalogue& catalogue) {
    catalogue.save_run(record_.run);
    if (attachment_) {
      record_.run.overlapping = has_company_ || catalogue.find_run(record_.run.id).overlapping;
      record_.rules = observe::rule_totals(catalogue, record_.run.mount_id);
      record_.signals = observe::signals_of(catalogue, record_.run.mount_id);
      record_.has_reads = request_.view.observe != observe::Mode::light;
    }
    draft();
    // The server is still counting for other runs. Copy the counters into the bundle now, since it must not change
    // later.
    if (!counters_are_final_) bundle::add_counters(record_.bundle, &catalogue, record_.run.mount_id);
    catalogue.save_bundle(record_.run.id, record_.bundle, record_.change_list);
  }

  void draft() {
    bundle::Confinement confinement{request_.plan, request_.layout, request_.environment, request_.prefix};
    if (request_.profile && !request_.profile->name.empty()) {
      confinement.profile = request_.profile->name;
      confinement.profile_args = request_.profile->args;
    }
    record_.bundle = bundle::draft_bundle({.stage = &stage_,
                                           .record = &record_,
                                           .command = &request_.plan.command,
                                           .confinement = &confinement,
                                           .rules = &request_.view.rules,
                                           .files = files_ ? &*files_ : nullptr});
    if (!files_) return;
    const bundle::ChangeList changes(*files_, catalogue_ ? &*catalogue_ : nullptr);
    if (changes.is_complete()) return bundle::add_changes(record_.bundle, changes);
    record_.change_list = changes.encode();
  }

  // The staged files never depend on the catalogue, so a fault in it does not stop a run.
  void use_catalogue(const std::function<void(store::Catalogue&)>& use) {
    attempt("the run was not recorded", [&] {
      if (!catalogue_) catalogue_.emplace(stage_);
      use(*catalogue_);
    });
  }

  void attempt(std::string_view consequence, const std::function<void()>& step) {
    try {
      step();
    } catch (const Error& error) {
      const std::string warning = fmt::format("{}: {}", consequence, error.what());
      if (std::count(record_.warnings.begin(), record_.warnings.end(), warning) == 0)
        record_.warnings.push_back(warning);
    }
  }

  const store::Stage& stage_;
  RunRequest& request_;
  bundle::RunRecord record_;
  std::optional<Attachment> attachment_;
  std::list<AlsoRun> also_;
  std::optional<sandbox::Sandbox> sandbox_;
  std::optional<AgentSetup> agent_;
  std::optional<store::Catalogue> catalogue_;
  std::optional<bundle::StagedFiles> files_;
  bool has_company_ = false;         // another run, or a mount, shares its counters
  bool counters_are_final_ = false;  // the server has ended
};

}  // namespace

bundle::RunRecord begin_record(const std::vector<std::string>& command) {
  bundle::RunRecord record{.run = {.id = store::new_run_id(), .started_ms = Time::now().unix_ms()}};
  for (const std::string& word : command)
    record.run.command += (&word == &command.front() ? "" : " ") + shell_quoted(word);
  return record;
}

bundle::RunRecord run_in_sandbox(const store::Stage& stage, RunRequest& request,
                                 const std::function<void()>& on_admission) {
  return Session(stage, request).run(on_admission);
}

void complete_bundle(bundle::RunRecord& record, const store::Stage& stage) {
  if (!record.change_list.empty()) {
    bundle::ChangeList changes(std::exchange(record.change_list, {}));
    store::try_catalogue(stage, [&](store::Catalogue& catalogue) { changes.complete(stage, &catalogue); });
    changes.complete(stage, nullptr);  // If the catalogue failed.
    bundle::add_changes(record.bundle, changes);
  }
  if (record.rules) {
    store::try_catalogue(stage, [&](store::Catalogue& catalogue) {
      bundle::complete_bundle(record.bundle, &catalogue, record.run.mount_id);
    });
  }
  // Without the counters, which null marks as not observed, if the catalogue failed.
  bundle::complete_bundle(record.bundle, nullptr, {});
}

}  // namespace stage::run
