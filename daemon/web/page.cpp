#include "daemon/http/route.hpp"

namespace freshet::http {

std::vector<Route> page_routes() { return {}; }

}  // namespace freshet::http
