#include "cube/mondrian/xml.hpp"

#include "pg/error.hpp"

namespace cdc::cube {

void Xml::element(const char* name, Attributes attributes) {
    start(name, attributes);
    document_ += "/>\n";
}

void Xml::element(const char* name, Attributes attributes, FunctionRef<void()> children) {
    start(name, attributes);
    document_ += ">\n";
    ++depth_;
    children();
    --depth_;
    document_.append(2 * depth_, ' ');
    document_ += text("</{}>\n", name);
}

void Xml::text_element(const char* name, Attributes attributes, StringView content) {
    start(name, attributes);
    document_ += '>';
    escape(content, false);
    document_ += text("</{}>\n", name);
}

void Xml::start(const char* name, Attributes attributes) {
    document_.append(2 * depth_, ' ');
    document_ += text("<{}", name);
    for (const auto& [attribute, value] : attributes) {
        if (!value.empty()) {
            document_ += text(" {}=\"", attribute);
            escape(value, true);
            document_ += '"';
        }
    }
}

// A parser would turn a line end in an attribute, and a carriage return anywhere, into something else.
void Xml::escape(StringView content, bool in_attribute) {
    for (const char character : content) {
        const bool is_control = static_cast<unsigned char>(character) < ' ';
        if (is_control && character != '\n' && character != '\r' && character != '\t') {
            pg::fail(ERRCODE_CHARACTER_NOT_IN_REPERTOIRE,
                     text("cannot export a name that holds character U+{:04X}: XML has no way to write it", character));
        }
        if (character == '&' || character == '<' || character == '>') {
            document_ += character == '&' ? "&amp;" : character == '<' ? "&lt;" : "&gt;";
        } else if (character == '\r' || (in_attribute && (is_control || character == '"'))) {
            document_ += text("&#{};", character);
        } else {
            document_ += character;
        }
    }
}

} // namespace cdc::cube
