#include "model/advice.h"

#include <fnmatch.h>
#include <string.h>

#include "model/dispatch.h"

#define NODE "node"
#define PYTHON "python"
#define ANY NULL

// The first row that matches holds. Operations are globs, separated by "|".
static const struct {
  const char *runtime;
  const char *operations;
  const char *advice;
} BY_OPERATION[] = {
    {ANY, "epoll_*wait*|io_uring_enter",
     "A callback runs a loop of its own, and the outer one waits for it. Have the outer loop watch those fds."},
    {NODE, "JSON.parse", "Limit the input's size, or parse it in a worker or with a streaming parser."},
    {NODE, "JSON.stringify", "Serialize less at a time: paginate, stream the output, or cache the string."},
    {ANY, "*[Rr]eg[Ee]x*|*regular expression*|re.*|pcre*",
     "Look for nested or overlapping quantifiers, as in (a+)+, and limit the input's length."},
    {NODE, "*readFileSync", "Use fs.promises.readFile or a stream, or read the file once at startup."},
    {NODE, "*writeFileSync|*appendFileSync", "Use fs.promises.writeFile or appendFile, or a write stream."},
    {NODE, "*execSync|*execFileSync|*spawnSync", "Use execFile or spawn, and await the result."},
    {NODE, "*pbkdf2Sync", "Use crypto.pbkdf2, which runs on the thread pool."},
    {NODE, "*scryptSync", "Use crypto.scrypt, which runs on the thread pool."},
    {NODE, "*generateKey*Sync|*generatePrimeSync|*hkdfSync|*randomFillSync",
     "Use the crypto function of the same name without Sync, which runs on the thread pool."},
    {NODE, "*hashSync|*compareSync|*genSaltSync",
     "Use the library's asynchronous form. If it is pure JavaScript, run it in a worker."},
    {NODE, "zlib|*zipSync|*flateSync|*flateRawSync|*ompressSync",
     "Use the zlib function of the same name without Sync, or a zlib stream."},
    {NODE, "require|import", "Load the module at startup, before the server takes requests."},
    {NODE, "Atomics.wait", "Use Atomics.waitAsync, or wait for a message from the worker."},
    {NODE, "console.*",
     "Writes to stdout are synchronous: log less, use an asynchronous logger, or drain the output faster."},
    {NODE, "*[Ss]ort", "Sort less at a time, keep the data in order as it arrives, or sort it in a worker."},
    {NODE, "structuredClone|*postMessage", "Copy less: send only what is needed, or transfer an ArrayBuffer."},
    {NODE, "*Sync", "Use the asynchronous form of this call, and await it."},
    {PYTHON, "time.sleep", "Use await asyncio.sleep."},
    {PYTHON, "*GIL*", "Another thread holds the GIL. Move its computing to a ProcessPoolExecutor."},
    {PYTHON, "json.*|*.json|pickle.*",
     "Limit the data's size, or do this in a ProcessPoolExecutor: a thread would hold the GIL."},
    {PYTHON, "hashlib.*|*hashpw|*checkpw|zlib.*|gzip.*|bz2.*|lzma.*",
     "Run it with await asyncio.to_thread: it releases the GIL."},
    {PYTHON, "import*", "Import the module at startup, before the server takes requests."},
    {PYTHON, "print|logging.*", "Log through logging.handlers.QueueHandler, so that another thread does the writing."},
    {PYTHON, "sqlite3.*", "Run the query with await asyncio.to_thread."},
    {ANY, "fsync|fdatasync|sync_file_range|msync", "Sync on another thread, and let one sync cover many writes."},
    {ANY, "deflate|inflate|compress*|ZSTD_*|Brotli*|lzma_*|BZ2_*",
     "Compress at a lower level or ahead of time, or in small pieces between turns of the loop."},
    {ANY, "crypt|crypt_r*|PKCS5_PBKDF2*|argon2*|crypto_pwhash*",
     "Hash passwords on another thread, or cache the result for a while."},
    {ANY, "curl_easy_perform", "Use libcurl's multi interface, driven by the loop."},
    {ANY, "sqlite3_*|PQexec*|mysql_*", "Run the query on another thread, or use the client's asynchronous interface."},
};

static const struct {
  const char *runtime;
  Cause cause;
  const char *advice;
} BY_CAUSE[] = {
    {NODE, CAUSE_CPU, "Move the work to a worker thread, or split it and await setImmediate between the parts."},
    {PYTHON, CAUSE_CPU,
     "Move the work to a ProcessPoolExecutor, or split it and await asyncio.sleep(0) between the parts."},
    {ANY, CAUSE_CPU, "Move the work to another thread, or split it and return to the loop between the parts."},
    {NODE, CAUSE_GC,
     "Keep fewer objects alive: bound caches, and hold bulk data in Buffers or typed arrays. A heap snapshot shows "
     "what fills the heap."},
    {PYTHON, CAUSE_GC,
     "Call gc.freeze() once long-lived data is loaded, or make full collections rarer with gc.set_threshold."},
    {ANY, CAUSE_GC, "Keep fewer objects alive, or tune the collector for short pauses."},
    {ANY, CAUSE_MANY_CALLBACKS,
     "No one callback is slow: there are too many at once. Limit how many are queued, make each cheaper, or spread the "
     "load over more processes."},
    {NODE, CAUSE_FILE_IO, "Use fs.promises or a stream."},
    {PYTHON, CAUSE_FILE_IO, "Do the file I/O with await asyncio.to_thread."},
    {ANY, CAUSE_FILE_IO, "Do the file I/O on another thread, or through io_uring."},
    {PYTHON, CAUSE_NETWORK_IO,
     "Use an asyncio client, such as aiohttp or httpx.AsyncClient, or wrap the call in asyncio.to_thread."},
    {ANY, CAUSE_NETWORK_IO,
     "Make the socket non-blocking and let the loop wait for it, or use an asynchronous client."},
    {ANY, CAUSE_PIPE_IO,
     "The pipe's other end is slow. Have it keep up, or use the pipe without blocking or from another thread."},
    {PYTHON, CAUSE_DNS, "Use await loop.getaddrinfo, or an asyncio client."},
    {ANY, CAUSE_DNS,
     "Look the name up on another thread or with an asynchronous resolver, such as c-ares, and cache the answer."},
    {NODE, CAUSE_CHILD_PROCESS,
     "Starting a child takes longer as the process grows. Start fewer, or start them from a small helper process."},
    {PYTHON, CAUSE_CHILD_PROCESS, "Use asyncio.create_subprocess_exec, and await the result."},
    {ANY, CAUSE_CHILD_PROCESS,
     "Start the child with posix_spawn, and let the loop wait for its exit through a pidfd or SIGCHLD."},
    {PYTHON, CAUSE_LOCK,
     "Do not wait for another thread on the loop: use asyncio.to_thread or asyncio.wrap_future, and hold no shared "
     "lock during slow work."},
    {ANY, CAUSE_LOCK,
     "Do not wait for another thread on the loop: have it pass its result through a queue that wakes the loop."},
    {PYTHON, CAUSE_SLEEP, "Use await asyncio.sleep."},
    {NODE, CAUSE_SLEEP, "A native addon sleeps here. Use its asynchronous form, or call it in a worker thread."},
    {ANY, CAUSE_SLEEP, "Set a timer on the loop in place of the sleep."},
    {ANY, CAUSE_PAGE_FAULTS,
     "Memory had to be read from disk. Give the process more, turn off swap, or touch mapped files on another thread "
     "first."},
    {ANY, CAUSE_CPU_STARVED,
     "The code is not at fault: other work kept the loop off its core. Lower the machine's load, or give the process "
     "more cores."},
    {ANY, CAUSE_STOPPED,
     "The code is not at fault: a signal, a debugger or a freezer stopped the process, or loopspy did for a "
     "sample, on a machine with no core free."},
};

// Python's loops that are not asyncio, or whose callbacks need not be coroutines. `marks` are globs for a frame's file
// or module.
static const struct {
  const char *marks;
  const char *for_sleep;
  const char *for_others;
} FRAMEWORKS[] = {
    {"*/trio/*", "Use await trio.sleep.", "Use trio's own form of the call, or await trio.to_thread.run_sync."},
    {"*/gevent/*|_gevent_*", "Use gevent.sleep, or call gevent.monkey.patch_all() before any other import.",
     "Call gevent.monkey.patch_all() before any other import, or run it in gevent.get_hub().threadpool."},
    {"*/twisted/*", "Use reactor.callLater or task.deferLater.",
     "Use Twisted's own form of the call, or threads.deferToThread."},
    {"*/tornado/*", "Use IOLoop.call_later, or await tornado.gen.sleep in a coroutine.",
     "Use Tornado's own form of the call, or IOLoop.run_in_executor."},
};

static const char LOCKS[] = "*mutex*lock*|*rwlock*|*Mutex*lock*|*RwLock*|*lll_lock_wait*|mtx_*lock|flock|lockf|fcntl*";
static const char THREAD_WAITS[] =
    "*join*|*sem_*wait*|sem*op|*cond_*wait*|*cond*::wait*|*Condvar*|*future*|*barrier_wait";

static const char SQLITE_BUSY_ADVICE[] =
    "SQLite waits for another connection's lock. Use WAL mode and short transactions, or query in a worker thread.";
static const char SQLITE_ADVICE[] =
    "Put many writes in one transaction, index or limit large queries, or query in a worker thread.";
static const char LOCK_ADVICE[] =
    "Hold the lock for less time where it is held, or pass results to the loop through a queue.";
static const char PROCESS_POOL_ADVICE[] =
    "Move the work to a ProcessPoolExecutor, or split it and return to the loop between the parts.";
static const char UNNAMED_WAIT_ADVICE[] =
    "loopspy cannot tell what this waits for. Find that out at this line, and let the loop wait for it instead.";
static const char TAIL_CALL_ADVICE[] = " The callback's frame was probably removed by a tail call; build with "
                                       "-fno-optimize-sibling-calls to have it named.";
static const char CHAIN_ADVICE[] = "The loop cannot turn while promises or process.nextTick keep queueing more. Await "
                                   "setImmediate every few milliseconds.";
static const char THROTTLED_ADVICE[] =
    "The cgroup's CPU quota ran out. Raise the container's CPU limit (cpu.max), or run fewer busy threads in it.";
static const char NO_STACK_ADVICE[] = "Most of this time has no stack, so no code is named. The report's gaps say why; "
                                      "if there are none, record again with a lower threshold to sample sooner.";
static const char UNKNOWN_ADVICE[] =
    "The samples do not say why. Look at the report's gaps, or record again with a lower threshold to sample sooner.";

static bool runtime_matches(const char *wanted, const char *runtime) {
  return !wanted || !g_strcmp0(wanted, runtime);
}

static bool operation_matches(const char *globs, const char *operation) {
  for (const char *glob = globs;; glob++) {
    char one[64];
    size_t length = strcspn(glob, "|");
    g_strlcpy(one, glob, MIN(length + 1, sizeof one));
    if (!fnmatch(one, operation, 0))
      return true;
    glob += length;
    if (!*glob)
      return false;
  }
}

static bool phase_drains_itself(const char *phase) {
  return phase && operation_matches("next-tick|microtasks", phase);
}

// Whether the call, or a function that the culprit went through to make it, matches.
static bool waits_in(const Attribution *blame, const char *globs) {
  for (uint32_t i = 0; blame->stack && i < blame->stack->depth && blame->stack->frames[i] != blame->culprit; i++)
    if (blame->stack->frames[i]->function && operation_matches(globs, blame->stack->frames[i]->function))
      return true;
  return blame->call && operation_matches(globs, blame->call);
}

// A runtime builds its own locks from semaphores and conditions.
bool blame_awaits_thread(const Attribution *blame) {
  return blame->cause == CAUSE_LOCK && (!blame->culprit || blame->culprit->language == LANGUAGE_NATIVE) &&
         (!g_strcmp0(blame->target, "eventfd") || waits_in(blame, THREAD_WAITS));
}

static const char *basic_advice(const Attribution *blame, const char *runtime) {
  if (blame->throttled)
    return THROTTLED_ADVICE;
  if (blame->cause == CAUSE_CPU && !blame->stack && !blame->operation)
    return NO_STACK_ADVICE;
  if (blame->cause == CAUSE_MANY_CALLBACKS && phase_drains_itself(blame->phase))
    return CHAIN_ADVICE;
  if (!g_strcmp0(runtime, NODE) && blame->cause != CAUSE_MANY_CALLBACKS && waits_in(blame, "sqlite3_step"))
    return blame->cause == CAUSE_SLEEP ? SQLITE_BUSY_ADVICE : SQLITE_ADVICE;
  for (size_t i = 0; blame->operation && blame->cause != CAUSE_MANY_CALLBACKS && i < G_N_ELEMENTS(BY_OPERATION); i++)
    if (runtime_matches(BY_OPERATION[i].runtime, runtime) &&
        operation_matches(BY_OPERATION[i].operations, blame->operation))
      return BY_OPERATION[i].advice;
  if (blame->cause == CAUSE_LOCK && g_strcmp0(runtime, PYTHON) && !blame_awaits_thread(blame) && waits_in(blame, LOCKS))
    return LOCK_ADVICE;
  for (size_t i = 0; i < G_N_ELEMENTS(BY_CAUSE); i++)
    if (runtime_matches(BY_CAUSE[i].runtime, runtime) && BY_CAUSE[i].cause == blame->cause)
      return BY_CAUSE[i].advice;
  return blame->stack ? UNNAMED_WAIT_ADVICE : UNKNOWN_ADVICE;
}

static const char *advice_without_asyncio(const Attribution *blame, const char *advice) {
  for (uint32_t at = 0; blame->stack && at < blame->stack->depth; at++) {
    const Frame *frame = blame->stack->frames[at];
    const char *place = frame->language == LANGUAGE_NATIVE ? frame->module : frame->file;
    for (size_t i = 0; place && frame->origin != ORIGIN_USER && i < G_N_ELEMENTS(FRAMEWORKS); i++) {
      if (!operation_matches(FRAMEWORKS[i].marks, place))
        continue;
      if (blame->cause == CAUSE_CPU && strstr(advice, "ProcessPoolExecutor"))
        return PROCESS_POOL_ADVICE;
      return blame->cause == CAUSE_SLEEP ? FRAMEWORKS[i].for_sleep : FRAMEWORKS[i].for_others;
    }
  }
  return advice;
}

const char *advice_for_block(const Attribution *blame, const char *runtime) {
  const char *advice = basic_advice(blame, runtime);
  if (strstr(advice, "asyncio"))
    return advice_without_asyncio(blame, advice);
  g_autofree char *longer = blame_lost_its_callback(blame) ? g_strconcat(advice, TAIL_CALL_ADVICE, NULL) : NULL;
  return longer ? g_intern_string(longer) : advice;
}

// Past this many threads, a queue is better shortened than served.
enum { LARGEST_ADVISED_POOL = 128 };

static char *advise_waiting(const Pool *pool, const char *setting) {
  bool lookups_only = pool->worst->lookups_only;
  uint64_t enough = MIN(pool->size + pool->depth.max * (lookups_only ? 2 : 1), LARGEST_ADVISED_POOL);
  const char *why = lookups_only ? "Name look-ups may use only half of the pool"
                                 : "The jobs that held the pool were waiting, not computing";
  if (enough <= pool->size)
    return g_strdup_printf("%s, and the pool is large already. Submit fewer at once.", why);
  return g_strdup_printf("%s. Raise %s to %u, or %s.", why, setting, (unsigned)enough,
                         lookups_only ? "cache the answers and keep connections open" : "submit fewer at once");
}

char *advice_for_pool(const Pool *pool, uint32_t cores) {
  const char *setting = g_strcmp0(pool->kind, "libuv") ? "max_workers" : "UV_THREADPOOL_SIZE";
  double computing = pool->worst->computing;
  bool is_addon = pool->worst->holder_count && g_str_has_prefix(pool->worst->holders[0].kind ?: "", "addon ");
  if (is_addon && computing >= 0 && computing < 0.5)
    return g_strdup_printf("The addon's jobs were waiting, perhaps for threads of its own that compute, as sharp's do. "
                           "Submit fewer at once, and raise %s only if cores are idle meanwhile.",
                           setting);
  if (pool->worst->lookups_only || (computing >= 0 && computing < 0.5))
    return advise_waiting(pool, setting);
  if (computing < 0)
    return g_strdup_printf(
        "Submit fewer of the jobs that held the pool at once. Raise %s only if they wait rather than compute.",
        setting);
  if (cores > pool->size && !g_strcmp0(pool->kind, "libuv"))
    return g_strdup_printf("The jobs that held the pool were computing, and the machine has cores to spare. Raise %s "
                           "to %u, or submit fewer at once.",
                           setting, cores);
  return g_strdup("The jobs that held the pool were computing, so a larger pool would not finish them sooner. Run "
                  "fewer at once, to leave a thread free, or move them to other processes.");
}
