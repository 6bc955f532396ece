#pragma once

#include "stream/input/value.hpp"

namespace freshet::stream {

/// Recognises a record that is in the canonical form to the letter, at a third of the cost of parsing it:
/// the members in order, ids in ASCII without escapes, plain numbers, and at most a space after each colon
/// and comma. Extras follow `ts` or `event_id`, and any of them may be left out. Other records are left to
/// the parser, which would read these the same way.
class CanonicalForm {
 public:
  explicit CanonicalForm(const EventShape& shape);

  /// If it returns false, `fields` holds nothing of use.
  bool match(std::string_view json, Fields& fields) const;

 private:
  struct Member {
    std::size_t field;
    std::string name;
    std::string label;  ///< "name":
  };

  /// `json` is what follows the comma after the last member that was taken.
  bool match_extras(std::string_view json, Fields& fields) const;

  std::vector<Member> members_;
  std::vector<std::pair<Member, ExtraType>> extras_;
};

}  // namespace freshet::stream
