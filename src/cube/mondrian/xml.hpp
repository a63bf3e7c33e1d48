// Writing an XML document, indented.
#pragma once

#include "pg/server.hpp"

namespace cdc::cube {

class Xml {
public:
    // An attribute whose value is empty is left out.
    using Attributes = std::initializer_list<std::pair<const char*, StringView>>;

    void element(const char* name, Attributes attributes);
    void element(const char* name, Attributes attributes, FunctionRef<void()> children);
    void text_element(const char* name, Attributes attributes, StringView content);

    const String& document() const { return document_; }

private:
    void start(const char* name, Attributes attributes);
    void escape(StringView content, bool in_attribute);

    String document_ = "<?xml version=\"1.0\"?>\n";
    std::size_t depth_ = 0;
};

// An element that holds a piece of SQL.
inline void write_sql(Xml& xml, const char* element, Xml::Attributes attributes, const Sql& code) {
    xml.element(element, attributes, [&] { xml.text_element("SQL", {{"dialect", "generic"}}, code.text()); });
}

} // namespace cdc::cube
