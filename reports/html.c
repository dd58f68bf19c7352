#include "reports/html.h"

#include <stdlib.h>
#include <string.h>

#include "reports/html/data.h"
#include "reports/html/packed.h"
#include "reports/text.h"
#include "reports/wording.h"

// mk/html.mk joins the sources into these two files.
#define EMBED(name, path)                                                                                              \
  extern const char name[]; /* NOLINT(bugprone-macro-parentheses): a declarator */                                     \
  __asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection")
EMBED(PAGE_STYLE, "html/page.css");
EMBED(PAGE_SCRIPT, "html/page.js");

static char *sha256_base64(const char *text) {
  g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
  g_checksum_update(checksum, (const guchar *)text, -1);
  guint8 digest[32];
  gsize size = sizeof digest;
  g_checksum_get_digest(checksum, digest, &size);
  return g_base64_encode(digest, size);
}

static void write_head(const Report *report, FILE *out) {
  g_autofree char *style_hash = sha256_base64(PAGE_STYLE);
  g_autofree char *script_hash = sha256_base64(PAGE_SCRIPT);
  g_autofree char *title = report_title(report);
  g_autofree char *safe_title = terminal_safe(title);
  g_autofree char *escaped_title = g_markup_escape_text(safe_title, -1);
  fprintf(out,
          "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'sha256-%s'; "
          "script-src 'sha256-%s'; img-src data:; base-uri 'none'; form-action 'none'; "
          "require-trusted-types-for 'script'\">\n"
          "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
          "<title>%s - loopspy</title>\n<link rel=\"icon\" href=\"data:,\">\n<style>%s</style>\n</head>\n",
          style_hash, script_hash, escaped_title, PAGE_STYLE);
}

// For viewers that run no script, as CI servers and mail programs often do not. The script replaces it.
static void write_text_report(const Report *report, FILE *out) {
  char *text = NULL;
  size_t size = 0;
  FILE *memory = open_memstream(&text, &size);
  if (!memory)
    g_error("out of memory");
  text_write(report, memory);
  fclose(memory);
  g_autofree char *escaped = g_markup_escape_text(text, (gssize)size);
  free(text);
  fprintf(out, "<pre id=\"plain\">%s</pre>\n", escaped);
}

// In JSON a "<" can only be inside a string, where it could end the element or start a comment.
static void write_data(const cJSON *data, FILE *out) {
  g_autofree char *json = cJSON_PrintUnformatted(data);
  fputs("<script type=\"application/json\" id=\"report\">", out);
  for (const char *rest = json; *rest;) {
    rest += fwrite(rest, 1, strcspn(rest, "<"), out);
    if (*rest != '<')
      break;
    fputs("\\u003c", out);
    rest++;
  }
  fputs("</script>\n", out);
}

void html_write(const Report *report, FILE *out) {
  g_autoptr(Outline) outline = outline_new();
  g_autoptr(GPtrArray) findings = report_ranked_findings(report);
  write_head(report, out);
  fputs("<body>\n", out);
  write_text_report(report, out);
  fputs("<script type=\"text/plain\" id=\"blocks\">", out);
  write_packed_blocks(report, findings, outline, out);
  fputs("</script>\n", out);
  cJSON *data = page_data(report, findings, outline);
  write_data(data, out);
  cJSON_Delete(data);
  fprintf(out, "<script type=\"module\">%s</script>\n</body>\n</html>\n", PAGE_SCRIPT);
}
