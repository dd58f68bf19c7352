// Finds out what can be captured here by recording small programs that block, and reading what came of it.
#include <glib/gstdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/messages.h"
#include "common/settings.h"
#include "record/control.h"
#include "record/launch.h"
#include "record/watch/yama.h"
#include "recording/reader.h"

// What a trial's recording holds.
typedef struct {
  Language language; // of the frame that is looked for
  bool has_block;
  bool has_computing_stack;
  bool has_sleeping_stack;
  GString *advice;
} Findings;

typedef struct {
  const char *subject;
  const char *command[4];
  Language language;
  bool needs_root;
} Trial;

// Each computes, and then sleeps, in a callback.
static const Trial TRIALS[] = {
    {"a native program", {"/proc/self/exe", "patient"}, LANGUAGE_NATIVE, false},
    {"a worker that drops root", {"/proc/self/exe", "patient", "unprivileged"}, LANGUAGE_NATIVE, true},
    {"node",
     {"node", "-e",
      "setTimeout(() => { for (const end = Date.now() + 300; Date.now() < end;);"
      "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300); }, 20)"},
     LANGUAGE_JAVASCRIPT,
     false},
    {"python3",
     {"python3", "-c",
      "import asyncio, time\nasync def block():\n await asyncio.sleep(0.02)\n end = time.time() + 0.3\n"
      " while time.time() < end: pass\n time.sleep(0.3)\nasyncio.run(block())"},
     LANGUAGE_PYTHON,
     false},
};

static bool has_frame_in(const Stack *stack, Language language) {
  for (uint32_t i = 0; stack && i < stack->depth; i++)
    if (stack->frames[i]->language == language)
      return true;
  return false;
}

static void take_record(void *context, const Record *record) {
  Findings *findings = context;
  if (record->type == RECORD_GAP)
    g_string_append_printf(findings->advice, "     %s: %s.\n     %s\n", record->gap.what, record->gap.why,
                           record->gap.remedy);
  if (record->type != RECORD_BLOCK || record->block.stage != STAGE_RUNNING)
    return;
  findings->has_block = true;
  for (const Sample *sample = record->block.samples; sample < record->block.samples + record->block.sample_count;
       sample++)
    if (has_frame_in(sample->stack, findings->language))
      *(sample->cause == CAUSE_CPU ? &findings->has_computing_stack : &findings->has_sleeping_stack) = true;
}

static bool record_trial(const Trial *trial, Findings *findings, GError **error) {
  g_autofree char *folder = g_dir_make_tmp("loopspy-doctor-XXXXXX", error);
  if (!folder)
    return false;
  g_setenv(SETTING_OUTPUT, folder, true);
  Launch launch;
  bool is_read = launch_start(&launch, (char **)trial->command, error);
  if (is_read) {
    waitpid(launch.pid, NULL, 0);
    recorder_finish(launch.control);
    is_read = recording_read(launch.recording, (Sink){take_record, findings}, NULL, error);
    g_unlink(launch.recording);
    launch_clear(&launch);
  }
  g_rmdir(folder);
  return is_read;
}

static const char *yes_or_no(bool answer) {
  return answer ? "yes" : "NO";
}

// Returns whether everything can be captured.
static bool try(const Trial *trial) {
  g_autofree char *program = g_find_program_in_path(trial->command[0]);
  if (!program || (trial->needs_root && geteuid() != 0))
    return true;
  g_autoptr(GString) advice = g_string_new(NULL);
  g_autoptr(GError) error = NULL;
  Findings findings = {.language = trial->language, .advice = advice};
  if (!record_trial(trial, &findings, &error))
    g_string_append_printf(advice, "     %s\n", error->message);
  printf("%-26s%-9s%-19s%s\n%s", trial->subject, yes_or_no(findings.has_block), yes_or_no(findings.has_computing_stack),
         yes_or_no(findings.has_sleeping_stack), advice->str);
  fflush(stdout);
  return findings.has_block && findings.has_computing_stack && findings.has_sleeping_stack;
}

int doctor_main(Arguments *arguments) {
  (void)arguments;
  g_setenv(SETTING_ANNOUNCE, "never", true);
  g_unsetenv(SETTING_THRESHOLD);
  g_unsetenv(SETTING_TEXTFILE);
  printf("%-26s%-9s%-19s%s\n", "", "blocks", "stacks, computing", "stacks, waiting");
  fflush(stdout);
  bool is_well = true;
  for (size_t i = 0; i < G_N_ELEMENTS(TRIALS); i++)
    is_well &= try(&TRIALS[i]);
  if (yama_needs_naming())
    printf("\nA program that calls prctl(PR_SET_PTRACER) keeps only the stacks of blocking calls here.\n"
           "     In such a case %s.\n     %s\n",
           yama_obstacle(true)->why, yama_obstacle(true)->remedy);
  if (access(".", W_OK) < 0)
    printf("\nThis folder is read-only, so recordings go to %s. %s chooses another place.\n", g_get_tmp_dir(),
           SETTING_OUTPUT);
  printf("\n%s\n",
         is_well ? "Everything that was tried can be captured here." : "Not everything can be captured here.");
  return is_well ? 0 : 1;
}
