#include "cli/config.h"

#include <stdlib.h>
#include <string.h>

#include "cli/json_file.h"
#include "cli/messages.h"
#include "model/gate_rules.h"
#include "recording/names.h"
#include "reports/repository.h"

enum { MAX_CONFIG_BYTES = 1000 * 1000 };

char *config_find(const Arguments *arguments) {
  if (arguments_has(arguments, OPTION_CONFIG))
    return g_strdup(arguments_text(arguments, OPTION_CONFIG));
  g_autoptr(GString) path = g_string_new(CONFIG_NAME);
  g_autofree char *folder = realpath(".", NULL);
  const char *root = repository_root();
  while (!g_file_test(path->str, G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK)) {
    if (!folder || strlen(folder) <= strlen(root))
      return NULL;
    *strrchr(folder, '/') = '\0';
    g_string_prepend(path, "../");
  }
  return g_strdup(path->str);
}

// A value is read as the same text after a flag would be.
static char *text_of(const cJSON *item) {
  return cJSON_IsString(item) ? g_strdup(item->valuestring) : cJSON_PrintUnformatted(item);
}

static bool check_object(const cJSON *object, GError **error) {
  if (!cJSON_IsObject(object))
    return refuse(error, "must be an object, in { }");
  g_autoptr(GHashTable) keys = g_hash_table_new(g_str_hash, g_str_equal);
  for (const cJSON *member = object->child; member; member = member->next)
    if (!g_hash_table_add(keys, member->string))
      return refuse(error, "the key \"%s\" is there twice", member->string);
  return true;
}

static bool read_rule_value(AllowRule *rule, const char *key, const char *text, GError **error) {
  uint64_t number = 0;
  if (!strcmp(key, "max"))
    return value_parse(&OPTIONS[OPTION_MAX_BLOCK].type, text, &rule->ceiling_ns, error);
  if (!strcmp(key, "max-callee"))
    return value_parse(&OPTIONS[OPTION_MAX_BLOCK].type, text, &rule->callee_ceiling_ns, error);
  if (!strcmp(key, "cause")) {
    g_autofree char *choices = g_strjoinv("|", (char **)CAUSE_NAMES + CAUSE_CPU);
    bool is_known = value_parse(&(ValueType){VALUE_CHOICE, choices, NULL}, text, &number, error);
    rule->cause = CAUSE_CPU + number;
    return is_known;
  }
  if (!strcmp(key, "fingerprint")) {
    bool is_hex = g_ascii_string_to_unsigned(text, 16, 1, UINT32_MAX, &number, error);
    rule->fingerprint = number;
    return is_hex;
  }
  return refuse(error,
                "unknown key; the keys are function, file, fingerprint, call, cause, pool, max, max-callee and reason");
}

static bool read_rule_member(AllowRule *rule, const cJSON *member, GError **error) {
  const struct {
    const char *key;
    const char **text;
  } texts[] = {{"function", &rule->function},
               {"file", &rule->file},
               {"call", &rule->call},
               {"pool", &rule->pool},
               {"reason", &rule->reason}};
  g_autofree char *text = g_strstrip(text_of(member));
  for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
    if (!strcmp(member->string, texts[i].key)) {
      *texts[i].text = g_intern_string(text);
      return (cJSON_IsString(member) && *text) || refuse(error, "\"%s\" must be a string, and not empty", texts[i].key);
    }
  }
  if (read_rule_value(rule, member->string, text, error))
    return true;
  g_prefix_error(error, "\"%s\": ", member->string);
  return false;
}

static bool read_rule(AllowRule *rule, const cJSON *object, GError **error) {
  if (!check_object(object, error))
    return false;
  for (const cJSON *member = object->child; member; member = member->next)
    if (!read_rule_member(rule, member, error))
      return false;
  if (!rule->function && !rule->file && !rule->fingerprint && !rule->call && !rule->cause)
    return refuse(error, "needs a \"function\", a \"file\", a \"call\" or a \"cause\" to match");
  if (rule->pool && (rule->cause || rule->callee_ceiling_ns))
    return refuse(error, "\"cause\" and \"max-callee\" are for blocks, and do not go with \"pool\"");
  if (rule->callee_ceiling_ns && !rule->function && !rule->file && !rule->fingerprint)
    return refuse(error, "\"max-callee\" needs a \"function\" or a \"file\"");
  return rule->reason || refuse(error, "needs a \"reason\"");
}

static bool read_rules(GArray *rules, const cJSON *list, GError **error) {
  if (!cJSON_IsArray(list))
    return refuse(error, "\"allow\" must be a list of rules, in [ ]");
  for (const cJSON *object = list->child; object; object = object->next) {
    AllowRule rule = {0};
    if (!read_rule(&rule, object, error)) {
      g_prefix_error(error, "allow rule %u: ", rules->len + 1);
      return false;
    }
    g_array_append_val(rules, rule);
  }
  return true;
}

static bool read_value(Arguments *arguments, OptionId id, const cJSON *item, const char *folder, GError **error) {
  g_autofree char *text = g_strstrip(text_of(item));
  if (cJSON_IsArray(item) || cJSON_IsObject(item) || cJSON_IsNull(item))
    return refuse(error, "'%s' is not a string, a number, true or false", text);
  bool is_relative = OPTIONS[id].type.kind == VALUE_FILE && *text && !g_path_is_absolute(text);
  g_autofree char *path = is_relative ? g_build_filename(folder, text, NULL) : NULL;
  return arguments_set(arguments, id, SOURCE_CONFIG, path ?: text, error);
}

static bool read_option(Arguments *arguments, OptionId id, const cJSON *member, const char *folder, GError **error) {
  bool is_list = OPTIONS[id].repeats && cJSON_IsArray(member);
  for (const cJSON *item = is_list ? member->child : member; item; item = is_list ? item->next : NULL) {
    if (!read_value(arguments, id, item, folder, error)) {
      g_prefix_error(error, "\"%s\": ", member->string);
      return false;
    }
  }
  return true;
}

static bool read_member(Arguments *arguments, GArray *rules, const cJSON *member, const char *folder, GError **error) {
  if (!strcmp(member->string, "allow"))
    return read_rules(rules, member, error);
  g_autoptr(GString) keys = g_string_new(NULL);
  for (OptionId id = 0; id < OPTION_COUNT; id++) {
    if (!OPTIONS[id].in_config)
      continue;
    if (!strcmp(member->string, OPTIONS[id].name))
      return read_option(arguments, id, member, folder, error);
    g_string_append_printf(keys, "%s, ", OPTIONS[id].name);
  }
  return refuse(error, "unknown key \"%s\"; the keys are %sand allow", member->string, keys->str);
}

bool config_read(const char *path, Arguments *arguments, GArray *rules, GError **error) {
  g_autoptr(cJSON) root = json_file_read(path, MAX_CONFIG_BYTES, error);
  if (!root)
    return false;
  g_autofree char *folder = g_path_get_dirname(path);
  bool is_read = check_object(root, error);
  for (const cJSON *member = root->child; is_read && member; member = member->next)
    is_read = read_member(arguments, rules, member, folder, error);
  if (!is_read)
    g_prefix_error(error, "%s: ", path);
  return is_read;
}
