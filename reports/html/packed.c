#include "reports/html/packed.h"

#include "common/units.h"
#include "recording/order.h"
#include "reports/profile.h"

// Stacks take most of the page, at about six bytes each. A block's share of them is at least MIN_STACKS.
enum { PAGE_STACKS = 800000, MIN_STACKS = 3 };
enum { FLAG_UNENDED = 1, FLAG_SEVERAL = 2, FLAG_BITS = 2 };

typedef struct {
  const OutlineNode *node;
  uint64_t blocked_ns;
} Weight;

void pack(GString *packed, uint64_t number) {
  for (; number >= 32; number >>= 5)
    g_string_append_c(packed, (char)('?' + 32 + (number & 31)));
  g_string_append_c(packed, (char)('?' + number));
}

static uint64_t rounded_us(uint64_t duration_ns) {
  return (duration_ns + NS_PER_US / 2) / NS_PER_US;
}

static int compare_weights(const void *first, const void *second) {
  const Weight *a = first, *b = second;
  return ORDER(b->blocked_ns, a->blocked_ns);
}

// The lightest stacks of a block that has too many become the part that they have in common, so no time is lost.
static void weigh_stacks(const Block *block, Outline *outline, guint limit, GArray *weights) {
  g_array_set_size(weights, 0);
  Sample spare;
  uint32_t count;
  for (const Sample *sample = block_samples(block, &spare, &count); count--; sample++) {
    const OutlineNode *node = outline_add(outline, block, sample);
    guint i = 0;
    while (i < weights->len && g_array_index(weights, Weight, i).node != node)
      i++;
    if (i == weights->len)
      g_array_append_vals(weights, &(Weight){.node = node}, 1);
    g_array_index(weights, Weight, i).blocked_ns += sample_profile_ns(block, sample);
  }
  if (weights->len <= limit)
    return;
  g_array_sort(weights, compare_weights);
  Weight *rest = &g_array_index(weights, Weight, limit - 1);
  for (const Weight *light = rest + 1; light < &g_array_index(weights, Weight, weights->len); light++) {
    rest->node = outline_common_ancestor(rest->node, light->node);
    rest->blocked_ns += light->blocked_ns;
  }
  g_array_set_size(weights, limit);
}

static void pack_block(GString *packed, const Block *block, guint finding, const GArray *weights) {
  bool is_several = block->tally.count != 1;
  pack(packed, rounded_us(block->duration_ns));
  pack(packed, block->loop->id);
  pack(packed, finding);
  pack(packed, block->blame->cause << FLAG_BITS | (block->ended ? 0 : FLAG_UNENDED) | (is_several ? FLAG_SEVERAL : 0));
  if (is_several) {
    pack(packed, block->tally.count);
    pack(packed, rounded_us(block->tally.total_ns));
    pack(packed, rounded_us(block->tally.max_ns));
  }
  pack(packed, weights->len);
  for (guint i = 0; i < weights->len; i++) {
    const Weight *weight = &g_array_index(weights, Weight, i);
    pack(packed, weight->node->id);
    // The last has what is left of the block.
    if (i + 1 < weights->len)
      pack(packed, weight->blocked_ns / NS_PER_US);
  }
}

void write_packed_blocks(const Report *report, const GPtrArray *findings, Outline *outline, FILE *out) {
  g_autoptr(GHashTable) index_of = g_hash_table_new(NULL, NULL);
  for (guint i = 0; i < findings->len; i++)
    g_hash_table_insert(index_of, findings->pdata[i], GUINT_TO_POINTER(i));
  g_autoptr(GString) packed = g_string_new(NULL);
  g_autoptr(GArray) weights = g_array_new(false, false, sizeof(Weight));
  uint64_t last_start_us = 0;
  for (guint i = 0; i < report->blocks->len; i++) {
    const Block *block = report->blocks->pdata[i];
    weigh_stacks(block, outline, MAX(PAGE_STACKS / report->blocks->len, MIN_STACKS), weights);
    g_string_truncate(packed, 0);
    pack(packed, rounded_us(block->start_ns) - last_start_us);
    last_start_us = rounded_us(block->start_ns);
    pack_block(packed, block, GPOINTER_TO_UINT(g_hash_table_lookup(index_of, block->finding)), weights);
    fwrite(packed->str, 1, packed->len, out);
  }
}
