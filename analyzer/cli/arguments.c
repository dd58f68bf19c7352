#include "cli/arguments.h"

#include <stdlib.h>
#include <string.h>

#include "cli/input.h"
#include "cli/messages.h"

static GPtrArray *texts_new(void) {
  return g_ptr_array_new_null_terminated(1, g_free, true);
}

bool arguments_set(Arguments *arguments, OptionId id, Source source, const char *text, GError **error) {
  Value *value = &arguments->values[id];
  uint64_t number = 0;
  if (!value_parse(&OPTIONS[id].type, text, &number, error))
    return false;
  if (source < value->source)
    return true;
  if (!value->texts)
    value->texts = texts_new();
  if (source > value->source || !OPTIONS[id].repeats)
    g_ptr_array_set_size(value->texts, 0);
  g_ptr_array_add(value->texts, g_strdup(text));
  value->source = source;
  value->number = number;
  return true;
}

const char *const *arguments_texts(const Arguments *arguments, OptionId id) {
  const GPtrArray *texts = arguments->values[id].texts;
  return texts ? (const char *const *)texts->pdata : NULL;
}

const char *arguments_text(const Arguments *arguments, OptionId id) {
  const char *const *texts = arguments_texts(arguments, id);
  return texts ? texts[0] : NULL;
}

bool arguments_read_variable(Arguments *arguments, OptionId id, GError **error) {
  const char *text = OPTIONS[id].variable ? getenv(OPTIONS[id].variable) : NULL;
  if (!text || !*text || arguments->values[id].source > SOURCE_VARIABLE ||
      arguments_set(arguments, id, SOURCE_VARIABLE, text, error))
    return true;
  g_prefix_error(error, "%s: ", OPTIONS[id].variable);
  return false;
}

bool arguments_read_variables(Arguments *arguments, GError **error) {
  for (OptionId id = 0; id < OPTION_COUNT; id++)
    if (!arguments_read_variable(arguments, id, error))
      return false;
  return true;
}

void arguments_export(const Arguments *arguments) {
  for (OptionId id = 0; id < OPTION_COUNT; id++) {
    if (!OPTIONS[id].variable || !arguments_has(arguments, id))
      continue;
    const char *state = arguments_number(arguments, id) ? "on" : "off";
    setenv(OPTIONS[id].variable, OPTIONS[id].type.kind == VALUE_SWITCH ? state : arguments_text(arguments, id), true);
  }
}

// Takes "--name", "--name=value", "-n" or "-nvalue". No abbreviations, which a new option could make ambiguous.
static const Option *find_flag(const Command *command, const char *word, const char **attached) {
  bool is_long = word[1] == '-';
  size_t length = strcspn(word + 2, "=");
  for (const Option *option = OPTIONS; option < OPTIONS + OPTION_COUNT; option++) {
    bool matches = is_long ? strlen(option->name) == length && !strncmp(word + 2, option->name, length)
                           : option->letter == word[1];
    if (!matches || !option_belongs_to(option, command))
      continue;
    const char *rest = is_long ? word + 2 + length : word + 2;
    *attached = *rest ? rest + (*rest == '=') : NULL;
    return option;
  }
  return NULL;
}

// Moves `words` on to the flag's last word.
static bool parse_flag(Arguments *arguments, char ***words, GError **error) {
  const char *word = **words, *text = NULL;
  const Option *option = find_flag(arguments->command, word, &text);
  if (!option)
    return refuse(error, "%s has no option '%s'; see loopspy %s --help", arguments->command->name, word,
                  arguments->command->name);
  const char *next = (*words)[1];
  if (!text && option->type.kind == VALUE_SWITCH)
    text = "on";
  else if (!text && next && !g_str_has_prefix(next, "--"))
    text = *++*words;
  else if (!text)
    return refuse(error, "--%s needs a value: %s", option->name, value_placeholder(&option->type));
  if (arguments_set(arguments, (OptionId)(option - OPTIONS), SOURCE_FLAG, text, error))
    return true;
  g_prefix_error(error, "--%s: ", option->name);
  return false;
}

static bool is_a_program(const char *word) {
  g_autofree char *path = strstr(word, ".jsonl") ? NULL : g_find_program_in_path(word);
  return path && !input_is_recording(word);
}

static bool parse_words(Arguments *arguments, char **words, GError **error) {
  Operands operands = arguments->command->operands;
  bool flags_ended = operands == OPERANDS_RAW;
  for (; *words; words++) {
    bool is_divider = !flags_ended && !strcmp(*words, "--");
    if (!flags_ended && !is_divider && (*words)[0] == '-' && (*words)[1]) {
      if (!parse_flag(arguments, &words, error))
        return false;
    } else if (operands == OPERANDS_PROGRAM || (operands == OPERANDS_FILES_OR_PROGRAM && is_divider)) {
      arguments->program = words + is_divider;
      return *arguments->program || refuse(error, "a command must follow '--'");
    } else if (is_divider) {
      flags_ended = true;
    } else if (operands == OPERANDS_NONE) {
      return refuse(error, "%s takes no argument, and was given '%s'", arguments->command->name, *words);
    } else if (operands == OPERANDS_FILES_OR_PROGRAM && !arguments->operands->len && is_a_program(*words) &&
               !g_strv_contains((const char *const *)words, "--")) {
      return refuse(error,
                    "'%s' is a program, not a recording; to run it, put '--' before it: loopspy %s ... -- %s ...",
                    *words, arguments->command->name, *words);
    } else {
      g_ptr_array_add(arguments->operands, g_strdup(*words));
    }
  }
  return true;
}

bool arguments_parse(Arguments *arguments, const Command *command, char **words, GError **error) {
  *arguments = (Arguments){.command = command, .operands = texts_new()};
  for (OptionId id = 0; id < OPTION_COUNT; id++)
    if (OPTIONS[id].preset && !arguments_set(arguments, id, SOURCE_PRESET, OPTIONS[id].preset, error))
      return false;
  return parse_words(arguments, words + 1, error);
}

void arguments_clear(Arguments *arguments) {
  for (OptionId id = 0; id < OPTION_COUNT; id++)
    g_clear_pointer(&arguments->values[id].texts, g_ptr_array_unref);
  g_clear_pointer(&arguments->operands, g_ptr_array_unref);
}
