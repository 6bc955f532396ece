#pragma once

#include "stream/input/value.hpp"

namespace freshet::stream {

/// Recognises a record that is in the canonical form to the letter, at a third of the cost of parsing it:
/// the members in order, ids in ASCII without escapes, plain numbers, and at most a space after each colon
/// and comma. Any other record is left to the parser, which finds the same fields in these.
class CanonicalForm {
 public:
  explicit CanonicalForm(const EventShape& shape);

  /// If it returns false, `fields` holds nothing of use.
  bool match(std::string_view json, Fields& fields) const;

 private:
  struct Member {
    Field field;
    std::string name;
    std::string label;  ///< "name":
  };

  std::vector<Member> members_;
};

}  // namespace freshet::stream
