// Which field of a file's records belongs to which column of its format.
#pragma once

#include "job/file/lines.hpp"

namespace cdc::job {

class Header {
public:
    // Reads the header, if the format has one. An error if the header lacks a column.
    Header(const Format& format, LineReader& lines);

    // The place of a column's field, both counted from 0.
    std::size_t field_of(std::size_t column) const { return places_[column]; }

    // Whether the file has the format's columns, in order, and no others.
    bool is_exact() const;

    // An error unless the present record is a row of data whose fields line up with the header.
    void check(const LineReader& lines, bool is_first_row);

    // Where the header and the row both have a blank after every delimiter, that blank is no part of the values.
    void remove_padding(const LineReader& lines) const;

private:
    [[noreturn]] void refuse(LineReader& lines, const pg::Column& missing) const;
    void refuse_title(LineReader& lines) const;
    String delimiter_advice(const LineReader& lines) const;
    std::size_t usual_width(const String& path);

    const Format& format_;
    Vector<std::size_t> places_;
    Strings keys_; // of each field; empty for one without a name
    std::size_t named_fields_ = 0;
    std::optional<std::size_t> usual_width_;
    String record_;
    bool is_padded_ = false;
};

} // namespace cdc::job
