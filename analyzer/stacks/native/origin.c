#include "stacks/native/origin.h"

#include <fnmatch.h>
#include <string.h>

typedef struct {
  Origin origin;
  const char *patterns; // shell patterns, separated by spaces
} Rule;

// In each table the first rule that matches decides, and with none the code is the user's.
static const Rule program_names[] = {
    {ORIGIN_RUNTIME, "node nodejs node[0-9]* node-[0-9]* python python[0-9]* pypy pypy[0-9]* java"},
    {0},
};

static const Rule library_names[] = {
    {ORIGIN_RUNTIME, "[[]vdso] ld-*.so* libc.so* libc-[0-9]* libm.so* libm-[0-9]* libmvec.so* libpthread[.-]* "
                     "libdl[.-]* librt[.-]* libresolv[.-]* libnss_* libanl[.-]* libutil.so.1"},
    {ORIGIN_RUNTIME, "libstdc++.so* libc++.so* libc++abi.so* libgcc_s.so* libatomic.so* libstd-*.so"},
    {ORIGIN_RUNTIME, "lib[altm]san.so* libubsan.so* libclang_rt.* libloopspy.so*"},
    {ORIGIN_RUNTIME, "libnode.so* libpython[0-9]* libjvm.so libjava.so libjli.so libnio.so"},
    // These are often shipped beside the program.
    {ORIGIN_DEPENDENCY, "libuv.so* libev.so* libevent[-_.]* libssl.so* libcrypto.so* libz.so* libjemalloc.so* "
                        "libtcmalloc* libmimalloc.so*"},
    {0},
};

static const Rule library_paths[] = {
    {ORIGIN_DEPENDENCY, "*/node_modules/* */site-packages/* */dist-packages/*"},
    {ORIGIN_RUNTIME, "*/lib-dynload/* */lib/jvm/*"},
    {0},
};

static const char system_folders[] =
    "/lib/* /lib64/* /usr/lib/* /usr/lib64/* /usr/local/lib/* /usr/local/lib64/* /nix/store/* /snap/core*";

static const Rule source_files[] = {
    {ORIGIN_DEPENDENCY, "/rust/deps/* */registry/src/*-*/* */.cargo/git/* */cargo/git/* /usr/share/cargo/* "
                        "*/node_modules/* */site-packages/* /usr/local/include/* /usr/include/boost/*"},
    {ORIGIN_RUNTIME, "/usr/include/* /usr/lib/gcc/* /usr/lib/llvm-*/* /usr/lib/clang/* */include/c++/*"},
    {ORIGIN_RUNTIME, "/rustc/* /usr/src/rustc-*/* */rustlib/src/* */library/std/src/* */library/core/src/* "
                     "*/library/alloc/src/* library/*/src/*.rs"},
    {0},
};

static const Rule function_names[] = {
    {ORIGIN_RUNTIME, "std::* core::* alloc::* __gnu_cxx::* __cxa_* __libc_* __rust_* __rustc::* _start"},
    {ORIGIN_RUNTIME, "__interceptor_* __asan* __sanitizer* __tsan*"},
    {ORIGIN_DEPENDENCY, "tokio::* tokio_util::* mio::* hyper::* futures_*::* async_std::* async_io::* polling::* "
                        "parking_lot*::* hashbrown::* serde::* serde_json::*"},
    {ORIGIN_DEPENDENCY, "boost::* asio::* uv__* uv_fs_* uv_run uv_sleep"},
    {0},
};

static bool matches(const char *patterns, const char *text) {
  g_auto(GStrv) list = g_strsplit(patterns, " ", -1);
  for (char **pattern = list; *pattern; pattern++)
    if (!fnmatch(*pattern, text, 0))
      return true;
  return false;
}

static Origin look_up(const Rule *rules, const char *text) {
  for (const Rule *rule = rules; text && rule->patterns; rule++)
    if (matches(rule->patterns, text))
      return rule->origin;
  return ORIGIN_USER;
}

static Origin look_up_base_name(const Rule *rules, const char *path) {
  const char *slash = path ? strrchr(path, '/') : NULL;
  return look_up(rules, slash ? slash + 1 : path);
}

// Whether the library lies under PREFIX/lib, for a program in PREFIX/bin.
static bool is_installed_with(const char *path, const char *program) {
  g_autofree char *folder = g_canonicalize_filename("../../lib", program);
  return g_str_has_prefix(path, folder) && path[strlen(folder)] == '/' && strstr(program, "/bin/");
}

Origin origin_of_module(const char *path, const char *program) {
  Origin of_program = look_up_base_name(program_names, program);
  if (!g_strcmp0(path, program))
    return of_program;
  Origin by_path = look_up(library_paths, path);
  if (by_path != ORIGIN_USER)
    return by_path;
  bool is_system = matches(system_folders, path);
  // Whether Node has OpenSSL linked in or beside it makes no difference to its user.
  if (of_program == ORIGIN_RUNTIME && (is_system || is_installed_with(path, program)))
    return ORIGIN_RUNTIME;
  Origin by_name = look_up_base_name(library_names, path);
  return by_name == ORIGIN_USER && is_system ? ORIGIN_DEPENDENCY : by_name;
}

// Rust names a method of a trait `<Type as Trait>::method`, and either can be the foreign one. The type decides,
// unless it is a mere parameter.
static const char *owner_in_name(const char *function) {
  const char *type = function + strspn(function, "<&*[(");
  if (g_str_has_prefix(type, "mut "))
    type += strlen("mut ");
  const char *trait = strstr(type, " as ");
  return trait && !g_strstr_len(type, trait - type, "::") ? trait + strlen(" as ") : type;
}

Origin origin_of_code(Origin module, const char *function, const char *file) {
  Origin origin = look_up(source_files, file);
  if (origin == ORIGIN_USER && function && !(file && function[0] == '<'))
    origin = look_up(function_names, owner_in_name(function));
  return MAX(module, origin);
}

Origin origin_of_recorded_module(const Frame *frame) {
  if (frame->origin != origin_of_code(ORIGIN_USER, frame->function, NULL))
    return frame->origin;
  Origin as_program = look_up(program_names, frame->module);
  return as_program != ORIGIN_USER ? as_program : look_up(library_names, frame->module);
}
