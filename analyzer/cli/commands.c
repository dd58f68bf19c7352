#include "cli/commands.h"

// clang-format off
const Command COMMANDS[COMMAND_COUNT] = {
  [COMMAND_RUN] = {"run", "Record a command, then say what blocked its event loops",
    .usage = "[OPTION]... -- COMMAND...",
    .examples = "loopspy run -- node server.js\n"
                "loopspy run --threshold 5ms --output run.jsonl -- python3 app.py",
    .description = "Does what LD_PRELOAD=libloopspy.so does, prints a summary on standard error, and exits as COMMAND "
                   "did. Signals are passed on. A daemon that outlives COMMAND goes on being recorded.",
    .operands = OPERANDS_PROGRAM, .main = run_main},
  [COMMAND_REPORT] = {"report", "Say what blocked the event loops of a recording",
    .usage = "[OPTION]... [RECORDING]...",
    .examples = "loopspy report\n"
                "loopspy report run.jsonl -o report.html\n"
                "loopspy report run.jsonl --since 03:10 --until 03:15 --finding 1",
    .description = "Without a RECORDING, takes the newest in the current folder. Several are merged. The program may "
                   "still be running.",
    .operands = OPERANDS_FILES, .main = report_main},
  [COMMAND_CHECK] = {"check", "Fail when an event loop is blocked for longer than a limit",
    .usage = "[OPTION]... -- COMMAND...\n"
             "[OPTION]... RECORDING...",
    .examples = "loopspy check --max-block 100ms -- npm test\n"
                "loopspy check --max-block 100ms --baseline main.json --junit loopspy.xml run.jsonl",
    .description = "Judges the own time of running blocks on main loops, and says what it left out. Limits and allow "
                   "rules may also be in loopspy.json, in the current folder or the nearest above it in the "
                   "repository; flags win. Under GitHub Actions it writes annotations and a step summary.\n"
                   "Exits 0 within the limits, 1 when a limit is broken, 2 when it cannot judge, and 3 when COMMAND "
                   "failed and no limit is broken.",
    .operands = OPERANDS_FILES_OR_PROGRAM, .main = check_main},
  [COMMAND_DIFF] = {"diff", "Show the findings that are new, worse, better and gone",
    .usage = "[OPTION]... OLD NEW",
    .examples = "loopspy diff main.jsonl branch.jsonl",
    .description = "OLD and NEW are recordings or JSON reports. Findings are compared by the own time of their longest "
                   "block. Exits 0 whatever the differences are: to fail on them, use check --baseline.",
    .operands = OPERANDS_FILES, .main = diff_main},
  [COMMAND_DOCTOR] = {"doctor", "Say what can be captured here, and how to get the rest",
    .usage = "",
    .examples = "loopspy doctor",
    .description = "Records small programs that block, with the node and python3 of PATH too, and says what was "
                   "captured. Run it where and as whom the server runs. Exits 1 if anything was lost.",
    .operands = OPERANDS_NONE, .main = doctor_main},
  [COMMAND_PATIENT] = {"patient", .operands = OPERANDS_RAW, .main = patient_main},
  [COMMAND_RECORD] = {"record", .operands = OPERANDS_RAW, .main = record_main},
  [COMMAND_MAN] = {"man", .operands = OPERANDS_RAW, .main = man_main},
  [COMMAND_COMPLETION] = {"completion", .operands = OPERANDS_RAW, .main = completion_main},
};
// clang-format on
