#include "daemon/settings/input_block.hpp"

#include "online_models/core/settings_reader.hpp"

namespace freshet::settings {

stream::InputSettings read_input_block(const Json& block, const std::string& path,
                                       const stream::EventShape& /*shape*/) {
  SettingsReader reader(block, path);
  stream::InputSettings input;
  input.time_format = reader.text("time_format", input.time_format);
  reader.finish();
  return input;
}

}  // namespace freshet::settings
