#include "cli/options.h"

#include "common/settings.h"

enum {
  RUN = 1U << COMMAND_RUN,
  REPORT = 1U << COMMAND_REPORT,
  CHECK = 1U << COMMAND_CHECK,
  DIFF = 1U << COMMAND_DIFF,
  ANY = (1U << COMMAND_COUNT) - 1,
};

// clang-format off
const Option OPTIONS[OPTION_COUNT] = {
  [OPTION_MAX_BLOCK] = {"max-block", "Fail if one block's own time is longer.",
    .type = {VALUE_DURATION, .least = "1ms"}, .commands = CHECK, .in_config = true},
  [OPTION_MAX_DELAY_P99] = {"max-delay-p99", "Fail if a loop keeps more than 1% of arriving events waiting longer.",
    .type = {VALUE_DURATION}, .commands = CHECK, .in_config = true},
  [OPTION_MAX_BLOCKED] = {"max-blocked", "Fail if the own time of all blocks adds up to more.",
    .type = {VALUE_DURATION, .least = "1ms"}, .commands = CHECK, .in_config = true},
  [OPTION_MAX_QUEUE_DEPTH] = {"max-queue-depth", "Fail if more jobs than this wait for a thread pool at once.",
    .type = {VALUE_COUNT}, .commands = CHECK, .in_config = true},
  [OPTION_MAX_QUEUE_WAIT] = {"max-queue-wait", "Fail if a job waits longer for a thread pool.",
    .type = {VALUE_DURATION}, .commands = CHECK, .in_config = true},
  [OPTION_CONFIG] = {"config", "Read limits and allow rules from this file instead of the nearest loopspy.json.",
    .type = {VALUE_FILE}, .commands = CHECK},
  [OPTION_WALL] = {"wall", "Judge a block's whole duration, with the time that it spent without a core or stopped.",
    .type = {VALUE_SWITCH}, .commands = CHECK | DIFF, .in_config = true},
  [OPTION_INCLUDE_STARTUP] = {"include-startup", "Judge the blocks of startup and shutdown too.",
    .type = {VALUE_SWITCH}, .commands = CHECK | DIFF, .in_config = true},
  [OPTION_INCLUDE_WORKERS] = {"include-workers", "Judge the loops of worker threads too.",
    .type = {VALUE_SWITCH}, .commands = CHECK | DIFF, .in_config = true},
  [OPTION_WARMUP] = {"warmup", "Leave out this much of the start of the run.",
    .type = {VALUE_DURATION}, .commands = CHECK, .in_config = true},

  [OPTION_FORMAT] = {"format", "The report's format. Without it, the extension of --output decides, or it is text.",
    .type = {VALUE_FORMAT}, .commands = REPORT, .letter = 'f'},
  [OPTION_DIFF_FORMAT] = {"format", "The comparison's format.", "text",
    .type = {VALUE_CHOICE, "text|json"}, .commands = DIFF, .letter = 'f'},
  [OPTION_REPORT_FILE] = {"output", "Write to this file instead of standard output.",
    .type = {VALUE_FILE}, .commands = REPORT | DIFF, .letter = 'o'},
  [OPTION_SINCE] = {"since", "Leave out what came before: a time into the run (90s), a time of day (03:12) or a date "
                             "and time (2026-05-04T03:12:00Z).",
    .type = {VALUE_MOMENT}, .commands = REPORT},
  [OPTION_UNTIL] = {"until", "Leave out what came after; written as --since is.",
    .type = {VALUE_MOMENT}, .commands = REPORT},
  [OPTION_PROCESS] = {"process", "Take only the processes with this pid, or with this text in their name.",
    .type = {VALUE_TEXT}, .commands = REPORT | CHECK | DIFF, .repeats = true, .in_config = true},
  [OPTION_TOP] = {"top", "Show only this many findings, the worst first.",
    .type = {VALUE_COUNT, .least = "1"}, .commands = RUN | REPORT},
  [OPTION_FINDING] = {"finding", "Show one finding in full, by its rank or its id.",
    .type = {VALUE_TEXT}, .commands = REPORT},
  [OPTION_DEBUG_DIR] = {"debug-dir", "Name the frames of stripped binaries from the debug files in this folder.",
    .type = {VALUE_FOLDER}, .commands = REPORT, .repeats = true},

  [OPTION_BASELINE] = {"baseline", "Accept the findings of this recording or JSON report unless they have got worse.",
    .type = {VALUE_FILE}, .commands = CHECK, .in_config = true},
  [OPTION_SAVE_BASELINE] = {"save-baseline", "Also write the JSON report of the blocks as they were judged, test by "
                                             "test, for a later --baseline.",
    .type = {VALUE_FILE}, .commands = CHECK},
  [OPTION_TOLERANCE] = {"tolerance", "How much a finding's longest block may grow before it is worse: 25% or 30ms.",
    "25%", .type = {VALUE_MARGIN}, .commands = CHECK | DIFF, .in_config = true},
  [OPTION_JUNIT] = {"junit", "Also write the verdict as JUnit XML.",
    .type = {VALUE_FILE}, .commands = CHECK},
  [OPTION_SARIF] = {"sarif", "Also write the verdict as SARIF 2.1.0.",
    .type = {VALUE_FILE}, .commands = CHECK},

  [OPTION_THRESHOLD] = {"threshold", "The shortest iteration that is a block.", "20ms", SETTING_THRESHOLD,
    {VALUE_DURATION, .least = "1ms"}, RUN | CHECK, .in_config = true},
  [OPTION_OUTPUT] = {"output", "The recording's path; %p is the pid and %h the host. A recording that is already there "
                               "is moved aside. Without it, the path is loopspy-PROGRAM-DATE-TIME-PID.jsonl.",
    NULL, SETTING_OUTPUT, {VALUE_FILE}, RUN | CHECK, .letter = 'o'},
  [OPTION_ANNOUNCE] = {"announce", "Say each block on standard error as it happens; auto does so on a terminal.",
    "auto", SETTING_ANNOUNCE, {VALUE_CHOICE, "auto|always|never"}, RUN | CHECK},
  [OPTION_FOLLOW] = {"follow", "Put the library back into children whose environment drops it.",
    NULL, SETTING_FOLLOW, {VALUE_SWITCH}, RUN | CHECK, .in_config = true},
  [OPTION_THREADS] = {"threads", "Names of threads, separated by commas, whose every wait is a loop's.",
    NULL, SETTING_THREADS, {VALUE_TEXT}, RUN | CHECK, .in_config = true},
  [OPTION_INTERVAL] = {"interval", "Sample a block at least this often. Without it, samples grow sparser with the "
                                   "block and keep to a CPU budget; check sets it from the limits.",
    NULL, SETTING_INTERVAL, {VALUE_DURATION, .least = "1ms"}, RUN | CHECK, .in_config = true},
  [OPTION_PTRACE] = {"ptrace", "Pause a computing thread for some microseconds to take its stack.",
    "on", SETTING_PTRACE, {VALUE_CHOICE, "on|off"}, RUN | CHECK},
  [OPTION_MAX_SIZE] = {"max-size", "The size past which the recording sheds detail.",
    "256MB", SETTING_MAX_SIZE, {VALUE_SIZE, .least = "64KB"}, RUN | CHECK},
  [OPTION_TEXTFILE] = {"textfile", "Keep Prometheus metrics up to date in this file.",
    NULL, SETTING_TEXTFILE, {VALUE_FILE}, RUN | CHECK},

  [OPTION_HELP] = {"help", "Show this help.", .type = {VALUE_SWITCH}, .commands = ANY, .letter = 'h'},
};
// clang-format on
