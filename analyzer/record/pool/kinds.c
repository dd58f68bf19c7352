#include "record/pool/kinds.h"

#include <inttypes.h>
#include <string.h>

#include "stacks/addresses.h"

static const char OTHER[] = "other";

// By uv_fs_type.
static const char *const FS_OPERATIONS[] = {
    "custom",  "open",    "close",   "read",     "write",   "sendfile", "stat",      "lstat",  "fstat",    "ftruncate",
    "utime",   "futime",  "access",  "chmod",    "fchmod",  "fsync",    "fdatasync", "unlink", "rmdir",    "mkdir",
    "mkdtemp", "rename",  "scandir", "link",     "symlink", "readlink", "chown",     "fchown", "realpath", "copyfile",
    "lchown",  "opendir", "readdir", "closedir", "statfs",  "mkstemp",  "lutime"};

// By a part of the name of Node's class.
static const struct {
  const char *part;
  const char *name;
} NODE_CLASSES[] = {
    {"PBKDF2", "crypto.pbkdf2"},
    {"Scrypt", "crypto.scrypt"},
    {"Argon2", "crypto.argon2"},
    {"HKDF", "crypto.hkdf"},
    {"RandomBytes", "crypto.randomBytes"},
    {"RandomPrime", "crypto.generatePrime"},
    {"CheckPrime", "crypto.checkPrime"},
    {"KeyPairGen", "crypto.generateKeyPair"},
    {"SecretKeyGen", "crypto.generateKey"},
    {"KeyExport", "crypto.exportKey"},
    {"SignTraits", "crypto.sign"},
    {"HashTraits", "crypto.digest"},
    {"HmacTraits", "crypto.hmac"},
    {"DHBits", "crypto.deriveBits"},
    {"Cipher", "crypto.cipher"},
    {"fs::ReadFileJob", "fs.readFile"},
    {"fs::WriteFileJob", "fs.writeFile"},
    {"fs::CpDirJob", "fs.cp"},
    {"sqlite::BackupJob", "sqlite.backup"},
};

static const char *const PLAIN_NAMES[FAMILY_COUNT] = {
    [FAMILY_OTHER] = OTHER,
    [FAMILY_GETADDRINFO] = "getaddrinfo",
    [FAMILY_GETNAMEINFO] = "getnameinfo",
    [FAMILY_RANDOM] = "uv_random",
};

static char *name_node_job(Target *target, const SharedPool *shared, uint32_t kind, uint64_t vtable) {
  g_autofree char *class = address_object(target, vtable, shared->node_code);
  for (size_t i = 0; class && i < G_N_ELEMENTS(NODE_CLASSES); i++)
    if (strstr(class, NODE_CLASSES[i].part))
      return g_strdup(NODE_CLASSES[i].name);
  g_autofree char *label = g_strndup(shared->kinds[kind].label, LABEL_SIZE);
  return *label ? g_utf8_make_valid(label, -1) : g_strdup("uv_queue_work");
}

static char *name_work(const Frame *function) {
  if (!function)
    return g_strdup("uv_queue_work");
  return function->function ? g_strdup(function->function)
                            : g_strdup_printf("%s+0x%" PRIx64, function->module, function->offset);
}

// Addons that are built on one framework share their work function's name.
static char *name_addon_work(const Frame *function) {
  if (!function)
    return g_strdup("addon");
  return function->function ? g_strdup_printf("addon %s: %s", function->module, function->function)
                            : g_strdup_printf("addon %s", function->module);
}

static char *name_kind(Target *target, const SharedPool *shared, uint32_t kind) {
  KindKey key = shared->kind_keys[kind];
  switch (key.family) {
  case FAMILY_FS:
    return g_strconcat("fs.", key.detail < G_N_ELEMENTS(FS_OPERATIONS) ? FS_OPERATIONS[key.detail] : OTHER, NULL);
  case FAMILY_NODE:
    return name_node_job(target, shared, kind, key.detail);
  case FAMILY_WORK:
    return name_work(address_function(target, key.detail));
  case FAMILY_ADDON:
    return name_addon_work(address_function(target, key.detail));
  default:
    return g_strdup(key.family < FAMILY_COUNT ? PLAIN_NAMES[key.family] : OTHER);
  }
}

void kind_names_update(KindNames *kinds, const SharedPool *shared, Target *target) {
  for (uint32_t count = shared->kind_count; kinds->count < count && kinds->count < KIND_COUNT; kinds->count++) {
    g_autofree char *name = name_kind(target, shared, kinds->count);
    kinds->names[kinds->count] = g_intern_string(name);
  }
}

const char *kind_names_get(const KindNames *kinds, uint32_t kind) {
  return kind < kinds->count ? kinds->names[kind] : g_intern_static_string(OTHER);
}

bool kind_names_is_lookup(const char *name) {
  return !strcmp(name, PLAIN_NAMES[FAMILY_GETADDRINFO]) || !strcmp(name, PLAIN_NAMES[FAMILY_GETNAMEINFO]);
}
