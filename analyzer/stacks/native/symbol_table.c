#include "stacks/native/symbol_table.h"

#include "stacks/native/files.h"

#include <string.h>
#include <unistd.h>

enum {
  MAX_DYNAMIC_ENTRIES = 256,
  MAX_NAME_SIZE = 4096,
  MAX_CHAIN_LENGTH = 4096,
  MAX_STUBS = 1 << 16,
  MAX_BUCKETS = 1 << 20,
  SYMBOLS_PER_READ = 2048,
  NAME_BYTES_PER_READ = 1 << 16,
};

// DT_GNU_HASH: a header, a Bloom filter, the buckets, then a word for each hashed symbol, odd where its chain ends.
typedef struct {
  uint32_t bucket_count;
  uint32_t first_symbol;
  uint32_t filter_words;
  uint32_t filter_shift;
} HashHeader;

typedef struct {
  SymbolTable table; // its count is known here only from DT_HASH
  HashHeader hash;
  uint64_t buckets_offset;
  Span stub_relocations; // in the file
} Exports;

static uint32_t word_at(const Binary *binary, uint64_t offset, uint64_t index) {
  uint32_t word;
  return file_read(binary->fd, offset + index * sizeof word, &word, sizeof word) ? word : 0;
}

static uint64_t chain_offset(const Exports *exports) {
  return exports->buckets_offset + ((uint64_t)exports->hash.bucket_count - exports->hash.first_symbol) * 4;
}

static Exports read_exports(const Binary *binary) {
  Exports exports = {0};
  Elf64_Dyn entries[MAX_DYNAMIC_ENTRIES];
  size_t count = MIN(binary->dynamic.size / sizeof *entries, MAX_DYNAMIC_ENTRIES);
  if (!file_read(binary->fd, binary->dynamic.address, entries, count * sizeof *entries))
    return exports;
  for (const Elf64_Dyn *entry = entries; entry < entries + count && entry->d_tag != DT_NULL; entry++) {
    uint64_t value = entry->d_un.d_val;
    uint64_t offset = binary_locate(binary, value - (value < binary->relocated_by ? 0 : binary->relocated_by)).address;
    if (entry->d_tag == DT_SYMTAB)
      exports.table.offset = offset;
    else if (entry->d_tag == DT_STRTAB)
      exports.table.names_offset = offset;
    else if (entry->d_tag == DT_STRSZ)
      exports.table.names_size = value;
    else if (entry->d_tag == DT_JMPREL)
      exports.stub_relocations.address = offset;
    else if (entry->d_tag == DT_PLTRELSZ)
      exports.stub_relocations.size = value;
    else if (entry->d_tag == DT_HASH && offset)
      exports.table.count = word_at(binary, offset, 1);
    else if (entry->d_tag == DT_GNU_HASH && offset && file_read(binary->fd, offset, &exports.hash, sizeof(HashHeader)))
      exports.buckets_offset = offset + sizeof(HashHeader) + exports.hash.filter_words * sizeof(uint64_t);
  }
  return exports;
}

// The table ends where the last chain does.
static uint64_t count_hashed_symbols(const Binary *binary, const Exports *exports) {
  uint32_t bucket_count = MIN(exports->hash.bucket_count, MAX_BUCKETS);
  g_autofree uint32_t *buckets = g_new(uint32_t, bucket_count);
  if (!bucket_count || !file_read(binary->fd, exports->buckets_offset, buckets, bucket_count * sizeof *buckets))
    return 0;
  uint64_t last = 0;
  for (uint32_t i = 0; i < bucket_count; i++)
    last = MAX(last, buckets[i]);
  for (uint64_t index = last; last && index < last + MAX_CHAIN_LENGTH; index++)
    if (word_at(binary, chain_offset(exports), index) & 1)
      return index + 1;
  return 0;
}

SymbolTable symbol_table_exported(const Binary *binary) {
  Exports exports = read_exports(binary);
  if (!exports.table.count)
    exports.table.count = count_hashed_symbols(binary, &exports);
  return exports.table;
}

static bool is_defined(const Elf64_Sym *symbol) {
  return symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS && ELF64_ST_TYPE(symbol->st_info) != STT_TLS;
}

void symbol_table_visit(const Binary *binary, const SymbolTable *table, bool (*visit)(const Elf64_Sym *, void *),
                        void *context) {
  g_autofree Elf64_Sym *symbols = g_new(Elf64_Sym, SYMBOLS_PER_READ);
  for (uint64_t first = 0; first < table->count; first += SYMBOLS_PER_READ) {
    size_t count = MIN(table->count - first, SYMBOLS_PER_READ);
    if (!file_read(binary->fd, table->offset + first * sizeof *symbols, symbols, count * sizeof *symbols))
      return;
    for (size_t i = 0; i < count; i++)
      if (is_defined(&symbols[i]) && !visit(&symbols[i], context))
        return;
  }
}

char *symbol_table_name(const Binary *binary, const SymbolTable *table, uint32_t name_offset) {
  if (name_offset >= table->names_size)
    return NULL;
  char name[MAX_NAME_SIZE];
  ssize_t size = pread(binary->fd, name, MIN(sizeof name, table->names_size - name_offset),
                       (off_t)(table->names_offset + name_offset));
  return size > 0 && name[0] ? g_strndup(name, size) : NULL;
}

char *symbol_table_import(const Binary *binary, uint64_t word_address) {
  Exports exports = read_exports(binary);
  size_t count = MIN(exports.stub_relocations.size / sizeof(Elf64_Rela), MAX_STUBS);
  g_autofree Elf64_Rela *relocations = g_new(Elf64_Rela, count);
  if (!count || !file_read(binary->fd, exports.stub_relocations.address, relocations, count * sizeof *relocations))
    return NULL;
  Elf64_Sym symbol;
  for (const Elf64_Rela *relocation = relocations; relocation < relocations + count; relocation++)
    if (relocation->r_offset == word_address &&
        file_read(binary->fd, exports.table.offset + ELF64_R_SYM(relocation->r_info) * sizeof symbol, &symbol,
                  sizeof symbol))
      return symbol_table_name(binary, &exports.table, symbol.st_name);
  return NULL;
}

typedef struct {
  GArray *name_offsets; // of uint64_t: every place where the table spells the name
  Span found;
} Search;

static bool take_if_named(const Elf64_Sym *symbol, void *context) {
  Search *search = context;
  for (guint i = 0; i < search->name_offsets->len; i++)
    if (g_array_index(search->name_offsets, uint64_t, i) == symbol->st_name)
      search->found = (Span){symbol->st_value, symbol->st_size};
  return !search->found.address;
}

static Span scan(const Binary *binary, const SymbolTable *table, const char *name) {
  g_autoptr(GArray) name_offsets = g_array_new(false, false, sizeof(uint64_t));
  size_t name_size = strlen(name) + 1;
  g_autofree char *text = g_malloc(NAME_BYTES_PER_READ + name_size);
  for (uint64_t start = 0; start < table->names_size; start += NAME_BYTES_PER_READ) {
    size_t size = MIN(table->names_size - start, NAME_BYTES_PER_READ + name_size - 1);
    if (!file_read(binary->fd, table->names_offset + start, text, size))
      break;
    for (const char *at = text; (at = memmem(at, text + size - at, name, name_size)); at += name_size)
      g_array_append_vals(name_offsets, &(uint64_t){start + (at - text)}, 1);
  }
  Search search = {.name_offsets = name_offsets};
  if (name_offsets->len)
    symbol_table_visit(binary, table, take_if_named, &search);
  return search.found;
}

static Span find_exported(const Binary *binary, const char *name) {
  Exports exports = read_exports(binary);
  if (!exports.hash.bucket_count)
    return scan(binary, &exports.table, name);
  uint32_t hash = g_str_hash(name); // both are Bernstein's hash
  uint64_t first = word_at(binary, exports.buckets_offset, hash % exports.hash.bucket_count);
  for (uint64_t index = first; first && index < first + MAX_CHAIN_LENGTH; index++) {
    uint32_t link = word_at(binary, chain_offset(&exports), index);
    Elf64_Sym symbol;
    if ((link | 1) == (hash | 1) &&
        file_read(binary->fd, exports.table.offset + index * sizeof symbol, &symbol, sizeof symbol)) {
      g_autofree char *spelling = symbol_table_name(binary, &exports.table, symbol.st_name);
      if (is_defined(&symbol) && !g_strcmp0(spelling, name))
        return (Span){symbol.st_value, symbol.st_size};
    }
    if (link & 1)
      break;
  }
  return (Span){0};
}

// Guards the answers of every binary. Not held during a search.
G_LOCK_DEFINE_STATIC(answers);

static GHashTable *answers_of(Binary *binary) {
  Notes *notes = &binary->notes[NOTES_LOOKUPS];
  if (!notes->data)
    *notes =
        (Notes){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free), (GDestroyNotify)g_hash_table_unref};
  return notes->data;
}

bool symbol_table_find(Binary *binary, const char *name, SymbolScope scope, Span *symbol) {
  g_autofree char *question = g_strdup_printf("%d%s", scope, name);
  G_LOCK(answers);
  GHashTable *answers = answers_of(binary);
  const Span *answer = g_hash_table_lookup(answers, question);
  if (answer)
    *symbol = *answer;
  G_UNLOCK(answers);
  if (!answer) {
    *symbol = find_exported(binary, name);
    if (!symbol->address && scope == SYMBOLS_ALL)
      *symbol = scan(binary, &binary->symbols, name);
    G_LOCK(answers);
    g_hash_table_insert(answers, g_steal_pointer(&question), g_memdup2(symbol, sizeof *symbol));
    G_UNLOCK(answers);
  }
  return symbol->address != 0;
}
