#include "core/html.hpp"

#include <gtest/gtest.h>

namespace late_arrival {
namespace {

std::string escaped(std::string_view text) { return Html{"{}", text}.markup(); }

TEST(Html, EscapesTextButNotMarkup) {
  const Html inner{"<b>{}</b>", "a<b & \"c\" > 'd' {}"};
  EXPECT_EQ(Html("<p>{}{}</p>", inner, 7).markup(),
            "<p><b>a&#60;b &#38; &#34;c&#34; &#62; &#39;d&#39; {}</b>7</p>");
}

TEST(Html, IsAscii) {
  EXPECT_EQ(escaped("\xC3\xA9\xE2\x82\xAC\xF0\x9F\x93\x88\n"), "&#233;&#8364;&#128200;&#10;");
}

TEST(Html, ReplacesBytesThatAreNoCharacter) {
  EXPECT_EQ(escaped("\xC3<"), "&#65533;&#60;");
  EXPECT_EQ(escaped("\xFF\xE2\x82"), "&#65533;&#65533;&#65533;");
}

TEST(Html, RoundsCoordinates) {
  EXPECT_EQ(Html("{} {} {}", 1.26, 100.0, -0.01).markup(), "1.3 100 0");
}

}  // namespace
}  // namespace late_arrival
