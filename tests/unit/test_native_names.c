#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "stacks/native/demangle.h"
#include "stacks/native/origin.h"

static void symbols_read_as_in_the_source(G_GNUC_UNUSED void **state) {
  static const char *const cases[][2] = {
      {"pthread_cond_wait@@GLIBC_2.3.2", "pthread_cond_wait"},
      {"uv__io_poll.part.0", "uv__io_poll"},
      {"parse.constprop.0.isra.0.cold", "parse"},
      {"main.serve", "main.serve"},
      {"_ZN4shop4Cart5totalEib.cold", "shop::Cart::total"},
      {"_ZN4shop4nameB5cxx11Ev", "shop::name"},
      {"_ZN12_GLOBAL__N_14loadEv", "(anonymous namespace)::load"},
      {"_Z4sortIiEvPT_", "sort<int>"},
      {"_ZN4TaskclEi", "Task::operator()"},
      {"_ZZ5serveiENKUlPKcE_clES0_", "serve::{lambda#1}::operator()"},
      {"_ZZNK4Cart3sumEvENKUlvE_clEv", "Cart::sum::{lambda#1}::operator()"},
      {"_ZNKSt8functionIFviEEclEi", "std::function<void (int)>::operator()"},
      {"_ZN3app6handle28_$u7b$$u7b$closure$u7d$$u7d$17h0f3a5b7c9d1e2468E.llvm.8812", "app::handle::{{closure}}"},
      {"_ZN43_$LT$app..Job$u20$as$u20$app..cold..Run$GT$3run17h0f3a5b7c9d1e2468E", "<app::Job as app::cold::Run>::run"},
      {"_RNvNtCs1234_3app4jobs6resize", "app::jobs::resize"},
      {"_Znot a symbol", "_Znot a symbol"},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autofree char *name = demangle(cases[i][0]);
    assert_string_equal(name, cases[i][1]);
  }
}

// Each argument names the one before it twice.
static void a_name_that_doubles_thirty_times_is_cut_short(G_GNUC_UNUSED void **state) {
  g_autoptr(GString) symbol = g_string_new("_Z1fI1AIiiE");
  for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTU"; *digit; digit++)
    g_string_append_printf(symbol, "S0_IS%c_S%c_E", *digit, *digit);
  g_string_append(symbol, "Evv");
  g_autofree char *name = demangle(symbol->str);
  assert_true(g_str_has_prefix(name, "f<A<int, int>, A<A<int, int>, A<int, int> >"));
  assert_in_range(strlen(name), 1000, 1024);
}

static void modules_have_their_origins(G_GNUC_UNUSED void **state) {
  static const struct {
    const char *path;
    const char *program;
    Origin origin;
  } cases[] = {
      {"/usr/bin/redis-server", "/usr/bin/redis-server", ORIGIN_USER},
      {"/srv/node_exporter", "/srv/node_exporter", ORIGIN_USER},
      {"/usr/bin/node", "/usr/bin/node", ORIGIN_RUNTIME},
      {"/usr/bin/python3.11", "/usr/bin/python3.11", ORIGIN_RUNTIME},
      {"[vdso]", "/srv/app", ORIGIN_RUNTIME},
      {"/usr/lib/x86_64-linux-gnu/libc.so.6", NULL, ORIGIN_RUNTIME},
      {"/usr/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2", "/srv/app", ORIGIN_RUNTIME},
      {"/usr/lib/x86_64-linux-gnu/libcurl.so.4", "/srv/app", ORIGIN_DEPENDENCY},
      {"/opt/app/lib/libcore.so", "/opt/app/bin/app", ORIGIN_USER},
      {"/opt/app/lib/libssl.so.3", "/opt/app/bin/app", ORIGIN_DEPENDENCY},
      {"/opt/env/lib/libicuuc.so.75", "/opt/env/bin/node", ORIGIN_RUNTIME},
      {"/srv/node_modules/bcrypt/bcrypt.node", "/usr/bin/node", ORIGIN_DEPENDENCY},
      {"/srv/build/Release/own.node", "/usr/bin/node", ORIGIN_USER},
      {"/opt/env/lib/python3.12/site-packages/uvloop/loop.so", "/opt/env/bin/python3.12", ORIGIN_DEPENDENCY},
      {"/usr/lib/python3.11/lib-dynload/_json.so", "/usr/bin/uwsgi", ORIGIN_RUNTIME},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
    if (origin_of_module(cases[i].path, cases[i].program) != cases[i].origin)
      fail_msg("%s", cases[i].path);
}

static void code_in_the_users_binary_has_its_own_origin(G_GNUC_UNUSED void **state) {
  static const struct {
    const char *function;
    const char *file;
    Origin origin;
  } cases[] = {
      {"app::main", "/srv/app/src/main.rs", ORIGIN_USER},
      {"shelf::lend", "/home/ann/library/shelf/src/lib.rs", ORIGIN_USER},
      {"push", "/srv/image-registry/src/push-layer/mod.rs", ORIGIN_USER},
      {"read", "/usr/include/x86_64-linux-gnu/bits/unistd.h", ORIGIN_RUNTIME},
      {"std::sort<int*>", NULL, ORIGIN_RUNTIME},
      {"sleep", "/rustc/59807616/library/std/src/thread/mod.rs", ORIGIN_RUNTIME},
      {"regex::find", "/home/ann/.cargo/registry/src/index-6f17d22b/regex-1.10.2/src/lib.rs", ORIGIN_DEPENDENCY},
      {"tokio::runtime::park", NULL, ORIGIN_DEPENDENCY},
      {"<tokio::time::Sleep as core::future::Future>::poll", NULL, ORIGIN_DEPENDENCY},
      {"<app::Job as core::future::Future>::poll", NULL, ORIGIN_USER},
      {"<&mut F as core::ops::FnMut<A>>::call_mut", NULL, ORIGIN_RUNTIME},
      {"<alloc::vec::Vec<T> as app::Save>::save", "/srv/app/src/save.rs", ORIGIN_USER},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
    if (origin_of_code(ORIGIN_USER, cases[i].function, cases[i].file) != cases[i].origin)
      fail_msg("%s", cases[i].function);
  assert_int_equal(origin_of_code(ORIGIN_DEPENDENCY, "deflate", "/build/zlib/deflate.c"), ORIGIN_DEPENDENCY);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(symbols_read_as_in_the_source),
      cmocka_unit_test(a_name_that_doubles_thirty_times_is_cut_short),
      cmocka_unit_test(modules_have_their_origins),
      cmocka_unit_test(code_in_the_users_binary_has_its_own_origin),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
