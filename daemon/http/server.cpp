#include "daemon/http/server.hpp"

#include <spdlog/spdlog.h>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core.hpp>
#include <boost/beast/http.hpp>

#include "daemon/http/share.hpp"
#include "daemon/http/workers.hpp"
#include "online_models/core/settings_reader.hpp"

namespace freshet::http {
namespace {

namespace asio = boost::asio;
namespace wire = boost::beast::http;
using asio::awaitable;
using asio::use_awaitable;
using asio::ip::tcp;
using std::chrono::steady_clock;

constexpr std::uint32_t kMaxHeaderBytes = 64 << 10;
constexpr std::uint64_t kSmallBodyBytes = 64 << 10;
constexpr auto kWithError = asio::as_tuple(use_awaitable);

struct Session {
  explicit Session(tcp::socket accepted) : socket(std::move(accepted)), watchdog(socket.get_executor()) {}

  tcp::socket socket;
  boost::beast::flat_buffer buffer;
  /// One timer that looks at the deadline now and then costs much less than one set for each read and write.
  asio::steady_timer watchdog;
  steady_clock::time_point deadline;
};

awaitable<void> watch(std::shared_ptr<Session> session, std::chrono::milliseconds timeout) {
  while (session->socket.is_open() && steady_clock::now() < session->deadline) {
    session->watchdog.expires_at(std::min(session->deadline, steady_clock::now() + timeout));
    co_await session->watchdog.async_wait(kWithError);
  }
  boost::system::error_code ignored;
  std::ignore = session->socket.close(ignored);
}

std::string head_of(const Response& response, bool keep_alive) {
  std::string head = fmt::format(
      "HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nConnection: {}\r\n"
      "X-Content-Type-Options: nosniff\r\n",
      response.status, std::string_view(wire::obsolete_reason(wire::int_to_status(response.status))),
      response.content_type, response.body.size(), keep_alive ? "keep-alive" : "close");
  for (const auto& [name, value] : response.headers)
    head.append(name).append(": ").append(value).append("\r\n");
  return head.append("\r\n");
}

tcp::endpoint address_of(const settings::HttpSettings& settings) {
  asio::io_context context;
  boost::system::error_code error;
  const auto found = tcp::resolver(context).resolve(settings.host, std::to_string(settings.port), error);
  if (error)
    throw SettingsError(fmt::format("listen: '{}' is not an address: {}", settings.host, error.message()));
  return *found.begin();
}

}  // namespace

void require_token_off_loopback(const settings::HttpSettings& settings) {
  if (address_of(settings).address().is_loopback() || !settings.admin_token.empty() ||
      !settings.read_token.empty())
    return;
  throw SettingsError(fmt::format(
      "listen: {} is open to other machines, so set http.admin_token or http.read_token", settings.host));
}

class Server::Implementation {
 public:
  explicit Implementation(settings::HttpSettings settings)
      : settings_(std::move(settings)),
        contexts_(std::clamp(std::thread::hardware_concurrency() / 2, 1U, 8U)),
        acceptor_(contexts_.front()),
        waiting_(32, 1024, false),
        computing_(contexts_.size(), 32, true) {
    require_token_off_loopback(settings_);
    try {
      acceptor_ = tcp::acceptor(contexts_.front(), address_of(settings_));
      port_ = acceptor_.local_endpoint().port();
    } catch (const boost::system::system_error& error) {
      throw std::runtime_error(fmt::format("cannot listen on {}:{}: {}; choose another with --listen",
                                           settings_.host, settings_.port, error.code().message()));
    }
  }

  [[nodiscard]] std::uint16_t port() const { return port_; }

  void start(const Api& api, metrics::Metrics& metrics) {
    api_ = &api;
    metrics_ = &metrics;
    asio::co_spawn(contexts_.front(), accept(), asio::detached);
    for (asio::io_context& context : contexts_) {
      threads_.emplace_back([&context] {
        const auto keep_running = asio::make_work_guard(context);
        context.run();
      });
    }
  }

  void stop() {
    constexpr double kGraceSeconds = 5;
    stopping_ = true;
    for (const engine::Stopwatch waited; unanswered_ > 0 && waited.seconds() < kGraceSeconds;) {
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
    for (asio::io_context& context : contexts_) context.stop();
    threads_.clear();
    waiting_.stop();
    computing_.stop();
  }

 private:
  using Parser = wire::request_parser<wire::string_body>;

  awaitable<void> accept() {
    for (std::size_t turn = 0;; ++turn) {
      asio::io_context& context = contexts_[turn % contexts_.size()];
      tcp::socket socket(context);
      if (std::get<0>(co_await acceptor_.async_accept(socket, kWithError))) {
        // Out of file descriptors, most likely.
        co_await asio::steady_timer(contexts_.front(), std::chrono::milliseconds(50)).async_wait(kWithError);
      } else {
        asio::co_spawn(context, converse(std::make_shared<Session>(std::move(socket))), asio::detached);
      }
    }
  }

  void allow_time(Session& session) const {
    session.deadline = steady_clock::now() + std::chrono::milliseconds(settings_.timeout_ms);
  }

  awaitable<void> converse(std::shared_ptr<Session> session) {
    Share connection(connections_);
    allow_time(*session);
    asio::co_spawn(session->socket.get_executor(),
                   watch(session, std::chrono::milliseconds(settings_.timeout_ms)), asio::detached);
    try {
      session->socket.set_option(tcp::no_delay(true));
      if (!connection.try_add(1, settings_.max_connections)) {
        co_await refuse(*session, problem_response(503, "too many connections"));
      } else {
        while (co_await exchange(*session)) {
        }
      }
    } catch (const boost::system::system_error& error) {
      spdlog::debug("a connection ended: {}", error.code().message());
    }
    session->deadline = {};
    session->watchdog.cancel();
  }

  /// Reads a request and answers it. Returns whether the connection stays open.
  awaitable<bool> exchange(Session& session) {
    Parser parser;
    parser.header_limit(kMaxHeaderBytes);
    parser.body_limit(settings_.max_body_bytes);
    allow_time(session);
    auto error =
        std::get<0>(co_await wire::async_read_header(session.socket, session.buffer, parser, kWithError));
    if (error) co_return co_await refuse_unreadable(session, error);
    const engine::Stopwatch stopwatch;
    const auto& head = parser.get();
    auto request = std::make_shared<Message>(head.method_string(), head.target(), "", head[wire::field::host],
                                             head[wire::field::origin], head[wire::field::authorization],
                                             head[kShardHeader]);
    Share memory(memory_bytes_);
    if (!parser.is_done()) {
      if (!co_await read_body(session, parser, api_->screen(*request), memory)) co_return false;
      request->body = std::move(parser.get().body());
    }
    const Share unanswered(unanswered_, 1);
    if (stopping_) co_return co_await refuse(session, problem_response(503, "stopping"));

    Reply reply = api_->handle(request);
    if (reply.needs != Reply::Work::none) {
      if (reply.memory_bytes > 0 && memory.empty() && !co_await reserve(session, memory, reply.memory_bytes))
        co_return co_await refuse(session, too_many_large_requests());
      session.deadline = steady_clock::time_point::max();
      co_await finish(reply);
      allow_time(session);
    }
    metrics_->answered(reply.route, reply.response.status, stopwatch.seconds());
    const std::string answer_head = head_of(reply.response, parser.keep_alive());
    const std::array buffers{
        asio::buffer(answer_head),
        asio::buffer(std::string_view(reply.response.body), request->method == "HEAD" ? 0 : SIZE_MAX)};
    co_await asio::async_write(session.socket, buffers, use_awaitable);
    co_return parser.keep_alive();
  }

  static Response too_many_large_requests() {
    return problem_response(503, "too many large requests at once");
  }

  /// Large requests take turns, and the connection holds back what the client has yet to send.
  awaitable<bool> reserve(Session& session, Share& memory, std::uint64_t bytes) {
    constexpr std::chrono::milliseconds kPause{5};
    const auto deadline = steady_clock::now() + std::chrono::milliseconds(settings_.timeout_ms);
    session.deadline = steady_clock::time_point::max();
    bytes = std::min(bytes, settings_.request_bytes);
    while (!memory.try_add(bytes, settings_.request_bytes) && steady_clock::now() < deadline && !stopping_)
      co_await asio::steady_timer(session.socket.get_executor(), kPause).async_wait(kWithError);
    allow_time(session);
    co_return !memory.empty();
  }

  /// False if the request has been refused instead.
  awaitable<bool> read_body(Session& session, Parser& parser, Api::Screening screening, Share& memory) {
    if (screening.refusal) co_return co_await refuse(session, std::move(*screening.refusal));
    if (boost::beast::iequals(parser.get()[wire::field::expect], "100-continue")) {
      co_await asio::async_write(
          session.socket, asio::buffer(std::string_view("HTTP/1.1 100 Continue\r\n\r\n")), use_awaitable);
    }
    const auto memory_for = [&](std::uint64_t bytes) {
      return static_cast<std::uint64_t>(screening.memory_per_byte * static_cast<double>(bytes));
    };
    session.buffer.reserve(std::min(parser.content_length().value_or(kSmallBodyBytes), kSmallBodyBytes));
    while (!parser.is_done()) {
      // A chunked body's size is known only as it arrives, so a large one is taken for the largest.
      const std::uint64_t bytes = parser.content_length().value_or(parser.get().body().size());
      if (memory_for(bytes) > settings_.request_bytes) {
        co_return co_await refuse(
            session,
            problem_response(
                413,
                fmt::format("in this daemon's memory such a body may take {:.0f} bytes; send less at a time",
                            static_cast<double>(settings_.request_bytes) / screening.memory_per_byte)));
      }
      if (bytes > kSmallBodyBytes && memory.empty()) {
        const std::uint64_t most = parser.content_length().value_or(settings_.max_body_bytes);
        if (!co_await reserve(session, memory, memory_for(most)))
          co_return co_await refuse(session, too_many_large_requests());
        parser.get().body().reserve(most);
      }
      const auto error =
          std::get<0>(co_await wire::async_read_some(session.socket, session.buffer, parser, kWithError));
      if (error) co_return co_await refuse_unreadable(session, error);
    }
    co_return true;
  }

  awaitable<void> finish(Reply& reply) {
    Workers& workers = reply.needs == Reply::Work::waits ? waiting_ : computing_;
    if (workers.full()) {
      reply.response = problem_response(503, "too many requests are waiting; try again");
      co_return;
    }
    const auto start = [&](auto resume) {
      workers.run([&reply, resume = std::move(resume)]() mutable {
        reply.response = reply.finish();
        asio::post(std::move(resume));
      });
    };
    co_await asio::async_initiate<decltype(use_awaitable), void()>(start, use_awaitable);
  }

  awaitable<bool> refuse_unreadable(Session& session, boost::system::error_code error) {
    if (error == wire::error::end_of_stream ||
        error.category() != make_error_code(wire::error::bad_method).category())
      co_return false;
    Response response = problem_response(400, "this is not HTTP/1.1: " + error.message());
    if (error == wire::error::header_limit)
      response = problem_response(431, fmt::format("headers may take {} bytes", kMaxHeaderBytes));
    if (error == wire::error::body_limit) {
      response = problem_response(
          413, fmt::format("a body may take {} bytes; send less at a time, or raise http.max_body",
                           settings_.max_body_bytes));
    }
    co_return co_await refuse(session, std::move(response));
  }

  /// Answers, and then discards input for a moment: closing with some unread would reset the answer away.
  awaitable<bool> refuse(Session& session, Response response) {
    metrics_->answered("refused", response.status, 0);
    const std::string answer = head_of(response, false) + response.body;
    co_await asio::async_write(session.socket, asio::buffer(answer), use_awaitable);
    session.socket.shutdown(tcp::socket::shutdown_send);
    session.deadline = std::min(session.deadline, steady_clock::now() + std::chrono::seconds(2));
    session.watchdog.cancel();
    session.buffer.clear();
    while (!std::get<0>(
        co_await session.socket.async_read_some(session.buffer.prepare(kSmallBodyBytes), kWithError))) {
    }
    co_return false;
  }

  const settings::HttpSettings settings_;
  const Api* api_ = nullptr;
  metrics::Metrics* metrics_ = nullptr;
  std::uint16_t port_ = 0;
  std::atomic<bool> stopping_ = false;
  std::atomic<std::uint64_t> connections_ = 0;
  std::atomic<std::uint64_t> memory_bytes_ = 0;
  std::atomic<std::uint64_t> unanswered_ = 0;
  std::deque<asio::io_context> contexts_;  // One thread each, so a connection needs no strand.
  tcp::acceptor acceptor_;
  Workers waiting_;
  Workers computing_;
  std::vector<std::jthread> threads_;
};

Server::Server(settings::HttpSettings settings)
    : implementation_(std::make_unique<Implementation>(std::move(settings))) {}
Server::~Server() { stop(); }
std::uint16_t Server::port() const { return implementation_->port(); }
void Server::start(const Api& api, metrics::Metrics& metrics) { implementation_->start(api, metrics); }
void Server::stop() { implementation_->stop(); }

}  // namespace freshet::http
