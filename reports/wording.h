// The words that every format for people shares. A `char *` result is the caller's to free, and holds the program's
// text as it came: escape it for the format, or pass it through terminal_safe.
#pragma once

#include "model/report.h"

// Returned by value, so that `duration_text(ns).text` can be an argument.
typedef struct {
  char text[32];
} ShortText;

ShortText duration_text(uint64_t duration_ns); // "0.25 ms", "3.1 ms", "212 ms", "9.1 s", "2 min 5 s", "3 h 12 min"
ShortText count_text(uint64_t count);          // "12,345"
const char *plural(uint64_t count);            // "" or "s"

// "makeThumbnail", "(anonymous)" or "redis-server+0x5a3c0".
char *frame_name(const Frame *frame);
// "images.js:17", or the module of a frame without a file, or "". A file under `directory` is relative to it, a
// package's starts at the package, and any other is its base name, or as in json/__init__.py. With a NULL
// directory the path is whole.
char *frame_place(const Frame *frame, const char *directory);
// Both: "makeThumbnail  images.js:17".
char *frame_text(const Frame *frame, const char *directory);

// "CPU in JSON.parse (45% of it garbage collection)", "waiting for the child process convert".
char *blame_headline(const Attribution *blame, const TimeSplit *time);
// "execSync  <-  makeThumbnail  images.js:17  <-  upload  routes.js:31", with at most so many callers; "" without a
// culprit.
char *blame_trail(const Attribution *blame, const char *directory, unsigned callers);
// A finding's headline, which does not claim all of its time for one contributor.
char *finding_headline(const Finding *finding);
// "waiting for the child process convert", or with several blocks "sleeping, in 2 blocks, max 212 ms".
char *contributor_headline(const Contributor *contributor);
// "1 block", "2 blocks, max 212 ms".
char *tally_text(const Tally *tally);
// "6.1 ms CPU, 206 ms waiting".
char *time_split_text(const TimeSplit *time);
// "fs.open waited 480 ms behind 16 crypto.pbkdf2 from hashAll  auth.js:44", and a second holder that comes near.
char *starvation_text(const Starvation *starvation, const char *directory);
// "node server.js", or "3 recordings of node server.js on 2 hosts".
char *report_title(const Report *report);
// "No blocks of 20 ms or more.", "No event loop was seen.", "3 blocks took 631 ms; the longest, 212 ms."
char *report_verdict(const Report *report);

// Spells out control characters, line ends and changes of writing direction, as \x1b. NULL gives "".
char *terminal_safe(const char *text);
