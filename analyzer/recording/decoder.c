#include "recording/decoder.h"

#include <string.h>

#include "common/buckets.h"
#include "recording/names.h"
#include "recording/shapes.h"
#include "recording/times.h"

// About 30 years of nanoseconds: a few such numbers add up without wrapping.
static const double MAX_NUMBER = 1e18;

struct Decoder {
  Sink sink;
  GPtrArray *frames; // by number
  GPtrArray *stacks;
  GHashTable *ids[RECORD_TYPE_COUNT]; // of the processes, loops and pools that the sink knows
  GPtrArray *scratch;                 // the lists of the current record
  const char *fault;
};

Decoder *decoder_new(Sink sink) {
  Decoder *decoder = g_new0(Decoder, 1);
  decoder->sink = sink;
  decoder->frames = g_ptr_array_new();
  decoder->stacks = g_ptr_array_new_with_free_func((GDestroyNotify)stack_unref);
  decoder->scratch = g_ptr_array_new_with_free_func(g_free);
  for (int type = 0; type < RECORD_TYPE_COUNT; type++)
    decoder->ids[type] = g_hash_table_new(NULL, NULL);
  return decoder;
}

void decoder_free(Decoder *decoder) {
  g_ptr_array_unref(decoder->frames);
  g_ptr_array_unref(decoder->stacks);
  g_ptr_array_unref(decoder->scratch);
  for (int type = 0; type < RECORD_TYPE_COUNT; type++)
    g_hash_table_unref(decoder->ids[type]);
  g_free(decoder);
}

static bool is_whole(const cJSON *item, double max) {
  return item && item->type == cJSON_Number && item->valuedouble >= 0 && item->valuedouble <= max &&
         item->valuedouble == (double)(int64_t)item->valuedouble;
}

static void *find_definition(const GPtrArray *definitions, const cJSON *number) {
  return is_whole(number, (double)definitions->len - 1) ? definitions->pdata[(size_t)number->valuedouble] : NULL;
}

static bool decode_shape(Decoder *decoder, const Shape *shape, const cJSON *item, void *base);

static void *scratch_new(Decoder *decoder, size_t size) {
  void *memory = g_malloc0(size);
  g_ptr_array_add(decoder->scratch, memory);
  return memory;
}

static bool decode_list(Decoder *decoder, const Field *field, const cJSON *list, void *base) {
  if (!cJSON_IsArray(list))
    return false;
  uint32_t count = FIELD_AT(uint32_t, base, field->count_offset) = (uint32_t)cJSON_GetArraySize(list);
  char *next = FIELD_AT(char *, base, field->offset) = scratch_new(decoder, count * field->shape->size);
  for (const cJSON *item = list->child; item; item = item->next, next += field->shape->size)
    if (!decode_shape(decoder, field->shape, item, next))
      return false;
  return true;
}

static bool decode_address(const char *text, uint64_t *address) {
  return text && g_str_has_prefix(text, "0x") && g_ascii_string_to_unsigned(text + 2, 16, 0, UINT64_MAX, address, NULL);
}

static bool decode_field(Decoder *decoder, const Field *field, const cJSON *item, void *base) {
#define VALUE(type) FIELD_AT(type, base, field->offset)
  switch (field->kind) {
  case FIELD_U64:
    VALUE(uint64_t) = is_whole(item, MAX_NUMBER) ? (uint64_t)item->valuedouble : UINT64_MAX;
    return VALUE(uint64_t) != UINT64_MAX;
  case FIELD_U32:
  case FIELD_I32:
    if (!is_whole(item, field->kind == FIELD_U32 ? UINT32_MAX : INT32_MAX))
      return false;
    VALUE(uint32_t) = (uint32_t)item->valuedouble;
    return true;
  case FIELD_REAL:
    VALUE(double) = CLAMP(item->valuedouble, -1, 1);
    return cJSON_IsNumber(item);
  case FIELD_BOOL:
    VALUE(bool) = cJSON_IsTrue(item);
    return cJSON_IsBool(item);
  case FIELD_ADDRESS:
    return decode_address(item->valuestring, &VALUE(uint64_t));
  case FIELD_TEXT:
    return (VALUE(char *) = item->valuestring) != NULL;
  case FIELD_ENUM:
    return (VALUE(int) = name_index(field->names, item->valuestring)) >= 0;
  case FIELD_STACK:
    return (VALUE(Stack *) = find_definition(decoder->stacks, item)) != NULL;
  case FIELD_STRUCT:
    return decode_shape(decoder, field->shape, item, &VALUE(char));
  case FIELD_OPTIONAL:
    return decode_shape(decoder, field->shape, item, VALUE(void *) = scratch_new(decoder, field->shape->size));
  case FIELD_LIST:
    return decode_list(decoder, field, item, base);
  }
  return false;
#undef VALUE
}

// Keys usually come in the table's order, so the search starts at `expected`. Returns field_count when there is none.
static size_t find_field(const Shape *shape, const char *key, size_t expected) {
  for (size_t tried = 0, at = expected; tried < shape->field_count; tried++, at++) {
    at = at < shape->field_count ? at : 0;
    if (*shape->fields[at].name == *key && !strcmp(shape->fields[at].name, key))
      return at;
  }
  return shape->field_count;
}

static bool decode_shape(Decoder *decoder, const Shape *shape, const cJSON *item, void *base) {
  if (item->type != (shape->positional ? cJSON_Array : cJSON_Object))
    return false;
  size_t at = 0;
  for (const cJSON *value = item->child; value; value = value->next, at++) {
    if (!shape->positional)
      at = find_field(shape, value->string, at);
    if (at >= shape->field_count || value->type == cJSON_NULL || decode_field(decoder, &shape->fields[at], value, base))
      continue;
    decoder->fault = decoder->fault ? decoder->fault : shape->fields[at].name;
    return false;
  }
  return true;
}

// Returns where to put what the line defines, or NULL.
static void **definition_slot(GPtrArray *definitions, const cJSON *line) {
  const cJSON *id = cJSON_GetObjectItemCaseSensitive(line, "id");
  if (!is_whole(id, MAX_DEFINITION_NUMBER))
    return NULL;
  if (id->valuedouble >= definitions->len)
    g_ptr_array_set_size(definitions, (int)id->valuedouble + 1);
  return &definitions->pdata[(size_t)id->valuedouble];
}

static const char *take_frame(Decoder *decoder, const cJSON *line) {
  Frame frame = {0};
  void **slot = definition_slot(decoder->frames, line);
  if (!slot)
    return "id";
  *slot = decode_shape(decoder, &FRAME_SHAPE, line, &frame) ? (void *)frame_intern(&frame) : NULL;
  return decoder->fault;
}

static const char *take_stack(Decoder *decoder, const cJSON *line) {
  void **slot = definition_slot(decoder->stacks, line);
  if (!slot)
    return "id";
  stack_unref(g_steal_pointer(slot));
  const cJSON *numbers = cJSON_GetObjectItemCaseSensitive(line, "frames");
  if (!cJSON_IsArray(numbers))
    return "frames";
  const Frame **frames = scratch_new(decoder, (size_t)cJSON_GetArraySize(numbers) * sizeof(void *));
  uint32_t depth = 0;
  for (const cJSON *number = numbers->child; number; number = number->next) {
    frames[depth] = find_definition(decoder->frames, number);
    if (!frames[depth++])
      return "frames";
  }
  *slot = (void *)stack_intern(frames, depth);
  return NULL;
}

static bool is_sound(const Distribution *distribution) {
  for (uint32_t i = 0; i < distribution->bucket_count; i++) {
    uint32_t bucket = distribution->buckets[i].bucket;
    if (bucket >= BUCKET_COUNT || (i && bucket <= distribution->buckets[i - 1].bucket))
      return false;
  }
  return true;
}

static const char *check_reference(const Decoder *decoder, RecordType type, uint32_t id) {
  return g_hash_table_contains(decoder->ids[type], GUINT_TO_POINTER(id)) ? NULL : RECORD_TYPE_NAMES[type];
}

static const char *define(Decoder *decoder, RecordType type, uint32_t id, const char *fault) {
  if (!fault)
    g_hash_table_add(decoder->ids[type], GUINT_TO_POINTER(id));
  return fault;
}

static const char *check_iterations(const Decoder *decoder, const IterationsRecord *iterations) {
  if (iterations->end_ns < iterations->start_ns)
    return "end_ns";
  return is_sound(&iterations->iteration_ns) ? check_reference(decoder, RECORD_LOOP, iterations->loop) : "buckets";
}

static const char *check_block(const Decoder *decoder, const BlockRecord *block) {
  if (block->state != BLOCK_WITHDRAWN && !block->duration_ns && time_total_ns(&block->time))
    return "duration_ns";
  if (block->shed && !(is_sound(&block->shed->duration_ns) && is_sound(&block->shed->own_ns)))
    return "buckets";
  return check_reference(decoder, RECORD_LOOP, block->loop);
}

static const char *check_jobs(const Decoder *decoder, const JobsRecord *jobs) {
  if (jobs->end_ns < jobs->start_ns)
    return "end_ns";
  bool sound = is_sound(&jobs->depth);
  for (uint32_t i = 0; i < jobs->kind_count; i++)
    sound = sound && is_sound(&jobs->kinds[i].wait_ns) && is_sound(&jobs->kinds[i].run_ns);
  return sound ? check_reference(decoder, RECORD_POOL, jobs->pool) : "buckets";
}

static const char *start_run(Decoder *decoder, const RunRecord *run) {
  if (!run->threshold_ns)
    return "threshold_ns";
  if ((double)run->started_unix_us > MAX_NUMBER / 100)
    return "started_unix_us";
  for (int type = 0; type < RECORD_TYPE_COUNT; type++)
    g_hash_table_remove_all(decoder->ids[type]);
  return NULL;
}

static const char *check_record(Decoder *decoder, const Record *record) {
  switch (record->type) {
  case RECORD_RUN:
    return start_run(decoder, &record->run);
  case RECORD_PROCESS:
    return define(decoder, RECORD_PROCESS, record->process.id, NULL);
  case RECORD_LOOP:
    return define(decoder, RECORD_LOOP, record->loop.id,
                  check_reference(decoder, RECORD_PROCESS, record->loop.process));
  case RECORD_POOL:
    return define(decoder, RECORD_POOL, record->pool.id,
                  check_reference(decoder, RECORD_PROCESS, record->pool.process));
  case RECORD_ITERATIONS:
    return check_iterations(decoder, &record->iterations);
  case RECORD_BLOCK:
    return check_block(decoder, &record->block);
  case RECORD_CALLS:
    return check_reference(decoder, RECORD_LOOP, record->calls.loop);
  case RECORD_JOBS:
    return check_jobs(decoder, &record->jobs);
  case RECORD_STARVATION:
    return check_reference(decoder, RECORD_POOL, record->starvation.pool);
  default:
    return NULL;
  }
}

static const char *take_record(Decoder *decoder, RecordType type, const cJSON *line) {
  Record record;
  memset(&record, 0, sizeof record);
  record.type = type;
  if (!decode_shape(decoder, &RECORD_SHAPES[type], line, &record.run))
    return decoder->fault;
  const cJSON *seq = cJSON_GetObjectItemCaseSensitive(line, SEQ_KEY);
  if (seq && !is_whole(seq, MAX_NUMBER))
    return SEQ_KEY;
  record.seq = seq ? (uint64_t)seq->valuedouble : 0;
  const char *fault = check_record(decoder, &record);
  if (!fault)
    decoder->sink.take(decoder->sink.context, &record);
  return fault;
}

const char *decoder_take(Decoder *decoder, const cJSON *line) {
  decoder->fault = NULL;
  g_ptr_array_set_size(decoder->scratch, 0);
  const char *name = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(line, "type"));
  if (!name)
    return "type";
  int type = name_index(RECORD_TYPE_NAMES, name);
  if (type >= 0)
    return take_record(decoder, (RecordType)type, line);
  if (!strcmp(name, "frame"))
    return take_frame(decoder, line);
  return strcmp(name, "stack") ? "type" : take_stack(decoder, line);
}
