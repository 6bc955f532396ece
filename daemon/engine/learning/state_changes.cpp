#include "daemon/engine/learning/state_changes.hpp"

#include "daemon/engine/journal/commands.hpp"
#include "daemon/engine/spec/stored_settings.hpp"

namespace freshet::engine {

void StateChanges::erase(const Erasure& erasure) {
  const IdTable& keys = state_.model->keys();
  // Between two copies of one request, the user may have come back.
  if (const auto index = keys.find_by_hash(erasure.key_hash); index && state_.erasures.is_later(erasure))
    state_.model->forget(std::string(keys.name(*index)));
  state_.erasures.add(erasure, now_ms_);
}

void StateChanges::command(std::string_view json) {
  if (const auto refusal =
          state_.model->apply(commands::Describe{std::string(json)}.for_kind(*state_.spec->kind)))
    throw BadRequest(refusal->reason);
}

void StateChanges::settings(std::string_view stored) {
  SpecPointer wanted = load_settings(state_.spec->name, stored);
  if (const auto problem = conflict(*state_.spec, *wanted)) throw BadRequest(*problem);
  state_.reconfigure(std::move(wanted));
}

}  // namespace freshet::engine
