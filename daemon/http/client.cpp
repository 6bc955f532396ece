#include "daemon/http/client.hpp"

#include <fmt/format.h>
#include <poll.h>

#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core.hpp>
#include <boost/beast/http.hpp>
#include <boost/url/parse.hpp>

namespace freshet::http {

namespace beast = boost::beast;

struct Client::Connection {
  /// Runs one asynchronous operation, since only those honour the stream's time limit.
  template <class Start>
  void complete(const Start& start) {
    beast::error_code error;
    start([&](beast::error_code result, const auto&) { error = result; });
    context.restart();
    context.run();
    if (error) throw beast::system_error(error);
  }

  /// An idle connection has nothing to read unless the other side has closed it.
  bool usable() {
    pollfd readable{stream.socket().native_handle(), POLLIN, 0};
    return stream.socket().is_open() && poll(&readable, 1, 0) == 0;
  }

  void connect() {
    stream.close();
    buffer.clear();
    const auto endpoints = boost::asio::ip::tcp::resolver(context).resolve(host, port);
    complete([&](auto done) { stream.async_connect(endpoints, done); });
    stream.socket().set_option(boost::asio::ip::tcp::no_delay(true));
  }

  std::string url;
  std::string host;
  std::string port;
  std::string authority;
  std::string path;
  boost::asio::io_context context;
  beast::tcp_stream stream{context};
  beast::flat_buffer buffer;
};

Client::Client(const std::string& url) : connection_(std::make_unique<Connection>()) {
  connection_->url = url.find("://") == std::string::npos ? "http://" + url : url;
  const auto parsed = boost::urls::parse_absolute_uri(connection_->url);
  if (!parsed || parsed->scheme() != "http" || parsed->has_userinfo()) {
    throw std::invalid_argument("a daemon's URL is http://HOST:PORT");
  }
  connection_->host = parsed->host_address();
  connection_->port = parsed->has_port() ? std::string(parsed->port()) : "80";
  connection_->authority = std::string(parsed->encoded_host_and_port());
  connection_->path = std::string(parsed->encoded_path());
  if (connection_->path.ends_with('/')) connection_->path.pop_back();
}

Client::~Client() = default;

Response Client::send(const Message& request, std::chrono::milliseconds timeout) {
  constexpr unsigned kHttp11 = 11;
  constexpr std::uint64_t kLargestAnswer = std::uint64_t{1} << 30;
  Connection& link = *connection_;
  beast::http::request<beast::http::string_body> outgoing(beast::http::string_to_verb(request.method),
                                                          link.path + request.target, kHttp11, request.body);
  outgoing.set(beast::http::field::host, link.authority);
  if (!request.authorization.empty()) outgoing.set(beast::http::field::authorization, request.authorization);
  if (!request.shard.empty()) outgoing.set(kShardHeader, request.shard);
  if (!request.body.empty()) outgoing.set(beast::http::field::content_type, "application/json");
  outgoing.prepare_payload();
  beast::http::response_parser<beast::http::string_body> incoming;
  incoming.body_limit(kLargestAnswer);
  try {
    link.stream.expires_after(timeout);
    if (!link.usable()) link.connect();
    link.complete([&](auto done) { beast::http::async_write(link.stream, outgoing, done); });
    link.complete([&](auto done) { beast::http::async_read(link.stream, link.buffer, incoming, done); });
  } catch (const beast::system_error& error) {
    link.stream.close();
    throw Unreachable(fmt::format("no answer from {}: {}", link.url, error.code().message()));
  }
  if (!incoming.keep_alive()) link.stream.close();
  const auto status = static_cast<int>(incoming.get().result_int());
  return {status, std::move(incoming.get().body()),
          status >= 400 ? "application/problem+json" : "application/json"};
}

}  // namespace freshet::http
