// A file's new contents are staged beside it, and take its place only after the step has committed.
#pragma once

#include "job/file/format.hpp"

#include <sys/stat.h>

namespace cdc::job {

// Waits for the file's turn and returns its real path. The file stays claimed until its new contents are published or
// discarded.
String claim_file(const String& path);

class StagedFile {
public:
    // For a claimed file. An error if the file exists and cannot be written.
    StagedFile(ObjectId job, const String& path, bool keeps_contents);

    // Whether there are old contents, which the new ones will follow.
    bool appends() const { return appends_; }

    // Stages what `write_to` puts at the path that it is given, in the format's copy_encoding(), and flushes the file
    // to disk. A new file starts with an empty line for each of the format's skip_rows.
    void write(const Format& format, FunctionRef<void(const String&)> write_to) const;

private:
    ObjectId job_;
    String path_;
    std::optional<struct stat> old_;
    bool appends_;
};

// Moves the staged contents into place. Does nothing if that was done before, so the call can be repeated after a
// crash.
void publish_file(ObjectId job, const String& path);
void discard_file(ObjectId job, const String& path);

} // namespace cdc::job
