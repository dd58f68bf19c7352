#include "stacks/native/memory_image.h"

#include "stacks/native/files.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HEAD_SIZE = 4096, COPY_SIZE = 1 << 16, MAX_IMAGE_SIZE = 64 << 20 };

// The first page of the file.
typedef union {
  Elf64_Ehdr header;
  uint8_t bytes[HEAD_SIZE];
} Head;

static Elf64_Phdr segment_at(const Head *head, int index) {
  Elf64_Phdr segment;
  memcpy(&segment, head->bytes + head->header.e_phoff + index * sizeof segment, sizeof segment);
  return segment;
}

static Elf64_Phdr first_segment(const Head *head, uint32_t type) {
  for (int i = 0; i < head->header.e_phnum; i++)
    if (segment_at(head, i).p_type == type)
      return segment_at(head, i);
  return (Elf64_Phdr){0};
}

// Code and variables are left out, unless tables share their segment.
static bool is_needed(const Head *head, const Elf64_Phdr *segment) {
  if (segment->p_type != PT_LOAD)
    return segment->p_type == PT_DYNAMIC;
  Span span = {segment->p_vaddr, segment->p_filesz};
  return segment->p_flags == PF_R || !segment->p_offset ||
         span_holds(span, first_segment(head, PT_GNU_EH_FRAME).p_vaddr);
}

// GNU ld puts the unwind tables after the constants, which can be tens of megabytes and are not needed. The tables'
// header gives the distance to them.
static void skip_constants(Process *process, const Head *head, uint64_t bias, Elf64_Phdr *segment) {
  enum { RELATIVE_32_BITS = 0x1b };
  struct {
    uint8_t version, encoding, others[2];
    int32_t distance;
  } header;
  uint64_t address = first_segment(head, PT_GNU_EH_FRAME).p_vaddr;
  if (!segment->p_offset || !span_holds((Span){segment->p_vaddr, segment->p_filesz}, address) ||
      !process_read_all(process, bias + address, &header, sizeof header) || header.encoding != RELATIVE_32_BITS ||
      header.distance < 0)
    return;
  uint64_t skipped = address - segment->p_vaddr;
  segment->p_vaddr += skipped;
  segment->p_offset += skipped;
  segment->p_filesz -= skipped;
}

static bool copy_segment(Process *process, const Elf64_Phdr *segment, uint64_t bias, int fd) {
  g_autofree char *buffer = g_malloc(COPY_SIZE);
  for (uint64_t done = 0; done < segment->p_filesz; done += COPY_SIZE) {
    size_t size = MIN(segment->p_filesz - done, COPY_SIZE);
    if (!process_read_all(process, bias + segment->p_vaddr + done, buffer, size) ||
        pwrite(fd, buffer, size, (off_t)(segment->p_offset + done)) != (ssize_t)size)
      return false;
  }
  return true;
}

static bool copy_image(Process *process, const Head *head, uint64_t bias, int fd) {
  uint64_t room = MAX_IMAGE_SIZE;
  for (int i = 0; i < head->header.e_phnum; i++) {
    Elf64_Phdr segment = segment_at(head, i);
    if (!is_needed(head, &segment))
      continue;
    skip_constants(process, head, bias, &segment);
    if (segment.p_filesz > room || segment.p_offset > UINT32_MAX || !copy_segment(process, &segment, bias, fd))
      return false;
    room -= segment.p_filesz;
  }
  // Section headers are not loaded.
  Elf64_Ehdr header = head->header;
  header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
  return pwrite(fd, &header, sizeof header, 0) == sizeof header;
}

Binary *memory_image_open(Process *process, const Region *region) {
  Head head;
  if (!region->image_start || !process_read_all(process, region->image_start, &head, sizeof head) ||
      memcmp(head.bytes, ELFMAG, SELFMAG) != 0 || head.header.e_phoff > HEAD_SIZE ||
      head.header.e_phoff + head.header.e_phnum * sizeof(Elf64_Phdr) > HEAD_SIZE)
    return NULL;
  g_autofree char *digest = g_compute_checksum_for_data(G_CHECKSUM_SHA1, head.bytes, sizeof head);
  g_autofree char *key = g_strdup_printf("%lx:%s", region->inode, digest);
  Binary *binary = binary_find_shared(key);
  if (binary)
    return binary;

  Elf64_Phdr first = first_segment(&head, PT_LOAD);
  uint64_t bias = region->image_start - (first.p_vaddr - first.p_offset);
  int fd = memfd_create("loopspy-image", MFD_CLOEXEC);
  if (!copy_image(process, &head, bias, fd)) {
    file_close(fd);
    return NULL;
  }
  binary = binary_open(fd);
  if (binary)
    binary->relocated_by = bias;
  // Without a build id in it, two builds can have the same first page, and one the other's inode.
  return binary && binary->build_id ? binary_share(binary, key) : binary;
}
