#include "config/config.hpp"

#include <gtest/gtest.h>

#include "web/links.hpp"

namespace jobperf::config {
namespace {

std::string refusal_of(const std::string& text) {
  try {
    Config config;
    apply(text, "site.toml", config);
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "";
}

TEST(Config, ALaterFileOverridesOnlyWhatItSets) {
  Config config;
  apply(
      "\xef\xbb\xbf[ondemand]\r\nurl = 'https://portal.edu/'  # ours\r\nproxies = "
      "'10.0.0.7'\r\n[http]\r\ndomain = '.hpc.edu'",
      "a", config);
  apply("ondemand.proxies = []\ncolour = true", "b", config);
  EXPECT_EQ(config.ondemand.url, "https://portal.edu");
  EXPECT_EQ(config.http.domain, "hpc.edu");
  EXPECT_TRUE(config.ondemand.proxies.empty());
  EXPECT_EQ(config.warnings,
            std::vector<std::string>{"b, line 2: there is no setting colour, so it is ignored."});
}

TEST(Config, ARefusalNamesTheFileAndLine) {
  for (const char* line : {"url = portal.edu", "url = 'portal.edu'", "url = 5", "proxies = ['10.0.0.0/33']",
                           "proxies = [7]", R"(url = "https://a\u001b")"}) {
    EXPECT_TRUE(refusal_of(std::string("[ondemand]\n") + line).starts_with("site.toml, line 2: ")) << line;
  }
}

TEST(Network, HoldsItsAddressesInEitherNotation) {
  const auto holds = [](const char* network, const char* address) {
    return os::parse_network(network).value().contains(os::parse_address(address).value());
  };
  EXPECT_TRUE(holds("10.1.0.0/23", "10.1.1.255"));
  EXPECT_FALSE(holds("10.1.0.0/23", "10.1.2.0"));
  EXPECT_TRUE(holds("10.0.0.7", "::ffff:10.0.0.7"));
  EXPECT_FALSE(holds("0.0.0.0/0", "fd00::1"));
  EXPECT_TRUE(holds("fd00::/64", "fd00::1"));
  for (const char* text : {"", "cafe", "10.0.0", "10.0.0.0/", "10.0.0.0/-1"})
    EXPECT_FALSE(os::parse_network(text)) << text;
}

TEST(Links, ATunnelGoesAsFarAsItMust) {
  web::Way way{.host = "n1", .port = 80, .secret = "s", .user = "alice", .login_host = "login"};
  EXPECT_NE(tunnel_of(way, false).find("ssh -L 80:n1:80 alice@login\n"), std::string::npos);
  way.portal = "https://portal";
  EXPECT_EQ(link_of(way, true) + tunnel_of(way, true), "https://portal/rnode/n1/80/#token=s");
  way.loopback_address = "127.0.0.1";
  EXPECT_NE(tunnel_of(way, false).find("ssh -L 80:127.0.0.1:80 -J alice@login alice@n1\n"),
            std::string::npos);
}

}  // namespace
}  // namespace jobperf::config
