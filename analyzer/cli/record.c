// The hidden command that the library starts: the recorder, with its records fanned out to all who want them.
#include <signal.h>

#include "cli/announcer.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/textfile.h"
#include "model/attribution.h"
#include "recording/writer.h"

typedef struct {
  Arguments *arguments;
  const RecorderOutputs *outputs;
  Writer *writer;
  Announcer *announcer;
  Textfile *textfile; // may be NULL
  bool has_warned_of_textfile;
} Outlets;

// The host must run whatever its settings are.
static void read_setting(Arguments *arguments, OptionId id) {
  g_autoptr(GError) error = NULL;
  if (!arguments_read_variable(arguments, id, &error))
    say("%s; using %s", error->message, OPTIONS[id].preset ?: "the default");
}

static Textfile *open_textfile(Arguments *arguments, const char *recording) {
  read_setting(arguments, OPTION_TEXTFILE);
  const char *path = arguments_text(arguments, OPTION_TEXTFILE);
  g_autoptr(GError) error = NULL;
  Textfile *textfile = path ? textfile_open(path, recording, &error) : NULL;
  if (error)
    say("%s: %s; keeping no textfile", OPTIONS[OPTION_TEXTFILE].variable, error->message);
  return textfile;
}

static bool open_outlets(void *context, const RecorderOutputs *outputs, GError **error) {
  Outlets *outlets = context;
  read_setting(outlets->arguments, OPTION_MAX_SIZE);
  read_setting(outlets->arguments, OPTION_INTERVAL);
  WriterOptions options = {.max_bytes = arguments_number(outlets->arguments, OPTION_MAX_SIZE),
                           .classify = block_class,
                           .waits = outputs->waits_for_loop};
  outlets->writer = writer_open(outputs->recording, &options, error);
  if (!outlets->writer)
    return false;
  outlets->outputs = outputs;
  outlets->announcer = announcer_new(outputs);
  outlets->textfile = open_textfile(outlets->arguments, outputs->recording);
  return true;
}

static void begin(void *context) {
  Outlets *outlets = context;
  writer_begin(outlets->writer);
  if (outlets->outputs->notice)
    announcer_warn(outlets->announcer, outlets->outputs->notice);
}

static void pass_to_textfile(void *context, const Record *record) {
  Outlets *outlets = context;
  g_autoptr(GError) error = NULL;
  if (!outlets->textfile || textfile_take(outlets->textfile, record, &error))
    return;
  if (!outlets->has_warned_of_textfile)
    announcer_warn(outlets->announcer, error->message);
  outlets->has_warned_of_textfile = true;
}

static void take_record(void *context, const Record *record) {
  Outlets *outlets = context;
  Sink file = writer_sink(outlets->writer);
  file.take(file.context, record);
  announcer_take(outlets->announcer, record);
  pass_to_textfile(outlets, record);
}

static void forget(void *context, RecordType type, uint32_t id) {
  writer_forget(((Outlets *)context)->writer, type, id);
}

static void flush_outlets(void *context) {
  static const Record gap = {RECORD_GAP,
                             .gap = {GAP_LOOPS, NULL, "a part of the recording is lost",
                                     "it could not be written, or was deleted", "See the program's stderr."}};
  Outlets *outlets = context;
  g_autoptr(GError) error = NULL;
  if (!writer_flush(outlets->writer, &error)) {
    announcer_warn(outlets->announcer, error->message);
    pass_to_textfile(outlets, &gap);
  }
  announcer_flush(outlets->announcer);
  if (outlets->textfile && textfile_shed(outlets->textfile))
    writer_restate(outlets->writer, (Sink){pass_to_textfile, outlets});
}

int record_main(Arguments *arguments) {
  signal(SIGXFSZ, SIG_IGN);
  signal(SIGPIPE, SIG_IGN);
  Outlets outlets = {.arguments = arguments};
  RecorderClient client = {
      .open = open_outlets, .begin = begin, .sink = {take_record, &outlets}, .forget = forget, .flush = flush_outlets};
  int status = recorder_main((int)arguments->operands->len, (char **)arguments->operands->pdata, &client);
  g_clear_pointer(&outlets.writer, writer_close);
  g_clear_pointer(&outlets.announcer, announcer_free);
  g_clear_pointer(&outlets.textfile, textfile_close);
  return status;
}
