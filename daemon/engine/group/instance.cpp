#include "daemon/engine/group/instance.hpp"

#include <nlohmann/json.hpp>

#include "daemon/engine/migrations/format_1.hpp"
#include "online_models/kinds.hpp"

namespace freshet::engine {
namespace {

/// JSON follows, to which a later release may add.
constexpr std::string_view kLabelStart = "freshet:";

std::string revision_key(const Kind& kind, const std::string& method) { return kind.name + "." + method; }

std::optional<Instance> read_member(const stream::Member& member) try {
  if (!member.label.starts_with(kLabelStart)) return migrations::format_1::read_member(member);
  const Json label = Json::parse(member.label.substr(kLabelStart.size()));
  return Instance{.url = label.at("url"),
                  .settings = label.at("settings"),
                  .format = label.at("format"),
                  .revisions = label.at("revisions"),
                  .memory_room = label.at("room"),
                  .memory_share = label.at("share"),
                  .shards = member.partitions};
} catch (const Json::exception&) {
  return std::nullopt;
}

}  // namespace

Instance Instance::of(const Options& options, const std::vector<SpecPointer>& specs) {
  std::uint64_t hash = 0;
  for (const SpecPointer& spec : specs) hash = hash_bytes(spec->block, hash_bytes(spec->name, hash));
  Instance instance{.url = options.url,
                    .settings = fmt::format("{:016x}", hash),
                    .memory_room = options.memory.room_bytes,
                    .memory_share = options.memory.share_bytes};
  for (const Kind* kind : all_kinds()) {
    for (const std::string& method : kind->methods)
      instance.revisions[revision_key(*kind, method)] = kind->revision(method);
  }
  return instance;
}

std::string Instance::label() const {
  const Json label{{"url", url},          {"settings", settings},
                   {"format", format},    {"revisions", revisions},
                   {"room", memory_room}, {"share", memory_share}};
  return std::string(kLabelStart) + label.dump();
}

Version Instance::version(const ModelSpec& spec) const {
  const auto found = revisions.find(revision_key(*spec.kind, spec.method));
  return {format, found == revisions.end() ? 1 : found->second};
}

std::vector<Instance> instances_in(stream::Log& log, const std::string& group) {
  std::vector<Instance> instances;
  for (const stream::Member& member : log.members(group)) {
    if (auto instance = read_member(member)) instances.push_back(std::move(*instance));
  }
  std::ranges::stable_sort(instances, {}, &Instance::format);
  return instances;
}

}  // namespace freshet::engine
