#include <fmt/core.h>

#include "base/text.h"
#include "stager/pack/fleet_report.h"

namespace stage::pack {
namespace {

constexpr std::array<std::string_view, kFindingCount> kColumnTitles{"Read a secret", "Refused", "Changed, guarded"};

// The page streams the tasks first and the totals last, and CSS `order` puts the totals on top. It needs no script: the
// radio buttons hide rows by their classes.
constexpr std::string_view kStart = R"html(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>stage report</title>
<style>
:root { color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif }
body { display: flex; flex-direction: column; max-width: 75rem; margin: 2rem auto; padding: 0 1rem }
header { order: -1 }
h1 { font-size: 1.4rem }
h2 { font-size: 1.1rem; margin-top: 2rem }
table { border-collapse: collapse; width: 100%; margin-top: .75rem }
th, td { text-align: left; vertical-align: top; padding: .3rem .75rem .3rem 0; border-bottom: 1px solid #8884 }
thead th { position: sticky; top: 0; background: Canvas }
code { overflow-wrap: anywhere }
small { opacity: .65 }
label { margin: 0 1rem 0 .25rem }
.damaged { color: #d33 }
#any:checked ~ table tbody tr:not(.f0):not(.f1):not(.f2), #f0:checked ~ table tbody tr:not(.f0),
#f1:checked ~ table tbody tr:not(.f1), #f2:checked ~ table tbody tr:not(.f2) { display: none }
</style>
<body>
<section>
<h2>Tasks</h2>
<input type="radio" name="show" id="any" checked><label for="any">With any of these</label>
<input type="radio" name="show" id="f0"><label for="f0">Read a secret</label>
<input type="radio" name="show" id="f1"><label for="f1">Refused</label>
<input type="radio" name="show" id="f2"><label for="f2">Changed, guarded</label>
<input type="radio" name="show" id="all"><label for="all">All</label>
<table>
<thead><tr><th>Task<th>Exit<th>Read a secret<th>Refused<th>Changed, guarded</thead>
<tbody>
)html";

std::string escaped(std::string_view bytes) {
  std::string text;
  for (const char byte : to_utf8(printable(bytes))) {
    const bool is_markup = std::string_view("<>&\"'").find(byte) != std::string_view::npos;
    text += is_markup ? fmt::format("&#{};", static_cast<int>(byte)) : std::string(1, byte);
  }
  return text;
}

class Page : public FleetWriter {
 public:
  Page(Sink sink, bool all) : sink_(std::move(sink)), all_(all) { sink_(kStart); }

  void add(const Task& task, const std::string& source, const Findings& findings) override {
    std::string classes;
    std::string cells;
    for (size_t at = 0; at < kFindingCount; ++at) {
      if (!findings.at(at).empty()) classes += fmt::format(" f{}", at);
      cells += "<td>" + cell(findings.at(at));
    }
    sink_(fmt::format("<tr class=\"task{}\"><th title=\"{}\">{}<td>{}{}\n", classes, escaped(source),
                      escaped(task.name), task.exit_code ? std::to_string(*task.exit_code) : "", cells));
  }

  void finish(const FleetTotals& totals) override {
    sink_("</tbody>\n</table>\n</section>\n");
    for (size_t at = 0; at < kFindingCount; ++at)
      write_paths(kColumnTitles.at(at), totals.paths_with(static_cast<Finding>(at)));
    sink_("<section>\n<h2>Not observed</h2>\n");
    for (const std::string& sentence : totals.limits()) sink_(fmt::format("<p>{}\n", escaped(sentence)));
    sink_(fmt::format("</section>\n<header>\n<h1>{}</h1>\n", escaped(totals.headline())));
    for (const Damaged& input : totals.damaged) {
      sink_(fmt::format("<p class=\"damaged\">Not counted: <code>{}</code> {}\n", escaped(input.source),
                        escaped(input.reason)));
    }
    sink_("</header>\n</body>\n</html>\n");
  }

 private:
  std::string cell(const std::map<std::string, std::set<std::string>>& paths) const {
    constexpr size_t kMostNamed = 10;
    std::string text;
    size_t named = 0;
    for (const auto& [path, rules] : paths) {
      if (named++ == kMostNamed && !all_)
        return text + fmt::format("and {} more", with_commas(paths.size() - kMostNamed));
      text += fmt::format("<code>{}</code> <small>{}</small><br>", escaped(path),
                          rules.empty() ? "" : escaped(*rules.begin()));
    }
    return text;
  }

  void write_paths(std::string_view title, const std::vector<std::pair<size_t, std::string_view>>& paths) const {
    constexpr size_t kMostNamed = 200;
    if (paths.empty()) return;
    sink_(fmt::format("<section>\n<h2>{}: by path</h2>\n<table>\n<thead><tr><th>Path<th>Tasks</thead>\n", title));
    const size_t named = all_ ? paths.size() : std::min(paths.size(), kMostNamed);
    for (size_t at = 0; at < named; ++at)
      sink_(fmt::format("<tr><td><code>{}</code><td>{}\n", escaped(paths[at].second), with_commas(paths[at].first)));
    if (named < paths.size()) sink_(fmt::format("<tr><td>and {} more<td>\n", with_commas(paths.size() - named)));
    sink_("</table>\n</section>\n");
  }

  Sink sink_;
  bool all_;
};

}  // namespace

std::unique_ptr<FleetWriter> fleet_page(Sink sink, bool all) {
  return std::make_unique<Page>(std::move(sink), all);
}

}  // namespace stage::pack
