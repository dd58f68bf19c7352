#include "stacks/native/elf_headers.h"

#include "common/arch.h"
#include "stacks/native/files.h"

#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <string.h>

// No linker makes more, and libelf allocates for each section before it checks any.
enum { MAX_SEGMENTS = 256, MAX_SECTIONS = 4096, MAX_NOTES_SIZE = 1 << 16 };

// A file that dwz has made may hold strings alone.
static const char *const debug_info_sections[] = {".debug_info", ".zdebug_info", ".debug_str", NULL};

const char *build_id_text(const uint8_t *bytes, size_t size) {
  g_autoptr(GString) text = g_string_new(NULL);
  for (size_t i = 0; i < size; i++)
    g_string_append_printf(text, "%02x", bytes[i]);
  return g_intern_string(text->str);
}

static void read_build_id(Binary *binary, Elf *elf, Span place, uint64_t address, uint64_t alignment) {
  if (binary->build_id || place.size > MAX_NOTES_SIZE)
    return;
  Elf_Data *notes =
      elf_getdata_rawchunk(elf, (int64_t)place.address, place.size, alignment == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
  GElf_Nhdr note;
  size_t name_at;
  size_t id_at;
  for (size_t at = 0; notes && (at = gelf_getnote(notes, at, &note, &name_at, &id_at));) {
    const uint8_t *bytes = notes->d_buf;
    if (note.n_type != NT_GNU_BUILD_ID || note.n_namesz != sizeof ELF_NOTE_GNU ||
        memcmp(bytes + name_at, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) != 0 || note.n_descsz < 2 ||
        note.n_descsz > MAX_BUILD_ID_SIZE)
      continue;
    memcpy(binary->build_id_bytes, bytes + id_at, note.n_descsz);
    binary->build_id_span = (Span){address + id_at, note.n_descsz};
    binary->build_id_offset = place.address + id_at;
    binary->build_id = build_id_text(binary->build_id_bytes, note.n_descsz);
    return;
  }
}

static void read_segment(Binary *binary, Elf *elf, const GElf_Phdr *segment) {
  Span place = {segment->p_offset, segment->p_filesz};
  if (segment->p_type == PT_LOAD)
    g_array_append_vals(binary->segments, segment, 1);
  else if (segment->p_type == PT_GNU_EH_FRAME)
    binary->unwind_header = segment->p_vaddr;
  else if (segment->p_type == PT_DYNAMIC)
    binary->dynamic = place;
  else if (segment->p_type == PT_NOTE)
    read_build_id(binary, elf, place, segment->p_vaddr, segment->p_align);
}

static void read_symbol_table(Binary *binary, Elf *elf, const GElf_Shdr *section) {
  GElf_Shdr names;
  if (gelf_getshdr(elf_getscn(elf, section->sh_link), &names))
    binary->symbols =
        (SymbolTable){section->sh_offset, section->sh_size / sizeof(Elf64_Sym), names.sh_offset, names.sh_size};
}

static void read_section(Binary *binary, Elf *elf, const GElf_Shdr *section, const char *name) {
  if (g_str_has_prefix(name, ".plt") || !strcmp(name, ".iplt"))
    g_array_append_vals(binary->stubs, &(Span){section->sh_addr, section->sh_size}, 1);
  if (section->sh_type == SHT_NOBITS)
    return;
  if (section->sh_type == SHT_SYMTAB)
    read_symbol_table(binary, elf, section);
  if (section->sh_type == SHT_NOTE)
    read_build_id(binary, elf, (Span){section->sh_offset, section->sh_size}, section->sh_addr, section->sh_addralign);
  if (g_strv_contains(debug_info_sections, name))
    binary->has_debug_info = true;
  Elf64_Chdr compression;
  if ((section->sh_flags & SHF_COMPRESSED) &&
      file_read(binary->fd, section->sh_offset, &compression, sizeof compression))
    binary->inflated_size += MIN(compression.ch_size, UINT32_MAX);
}

static void read_sections(Binary *binary, Elf *elf) {
  size_t names_index;
  if (elf_getshdrstrndx(elf, &names_index))
    return;
  for (Elf_Scn *entry = NULL; (entry = elf_nextscn(elf, entry));) {
    GElf_Shdr section;
    const char *name = gelf_getshdr(entry, &section) ? elf_strptr(elf, names_index, section.sh_name) : NULL;
    if (name)
      read_section(binary, elf, &section, name);
  }
  binary->debug_link = g_strdup(dwelf_elf_gnu_debuglink(elf, &binary->debug_link_crc));
}

static bool is_acceptable(const Elf64_Ehdr *header) {
  return !memcmp(header->e_ident, ELFMAG, SELFMAG) && header->e_ident[EI_CLASS] == ELFCLASS64 &&
         header->e_machine == ELF_MACHINE && header->e_phnum <= MAX_SEGMENTS && header->e_shnum <= MAX_SECTIONS &&
         (header->e_shnum || !header->e_shoff);
}

bool elf_headers_read(Binary *binary) {
  Elf64_Ehdr header;
  if (!file_read(binary->fd, 0, &header, sizeof header) || !is_acceptable(&header))
    return false;
  elf_version(EV_CURRENT);
  Elf *elf = elf_begin(binary->fd, ELF_C_READ, NULL);
  if (!elf)
    return false;
  // Sections come first, since a debug file keeps the segments' headers without their contents.
  read_sections(binary, elf);
  GElf_Phdr segment;
  for (int i = 0; i < header.e_phnum && gelf_getphdr(elf, i, &segment); i++)
    read_segment(binary, elf, &segment);
  elf_end(elf);
  return true;
}
