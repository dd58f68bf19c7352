// `habits NAME`: does something that a guest library could upset, inside a loop's blocks, and prints what it saw. The
// output must be the same with and without the library.
#include <arpa/inet.h>
#include <csetjmp>
#include <csignal>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <map>
#include <poll.h>
#include <pthread.h>
#include <spawn.h>
#include <string>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "../planted.h"

static int epoll_fd;
static char **arguments;

static void turn_and_spin(double ms) {
  epoll_event event;
  epoll_wait(epoll_fd, &event, 1, 1);
  SPIN_UNTIL(planted_now_ms() + ms);
}

static void show(const char *what, long result) {
  printf("%s: %ld, errno %d\n", what, result, errno);
  errno = 4242;
}
#define SHOW(call) show(#call, (long)(call))

static int status_of(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

static void list_fds() {
  for (int fd = 0; fd < 1024; fd++)
    if (fcntl(fd, F_GETFD) >= 0)
      printf("fd %d is open\n", fd);
}

static void errnos() {
  char byte;
  struct stat status;
  const char *volatile nowhere = reinterpret_cast<const char *>(8);
  void *volatile nothing = reinterpret_cast<void *>(8);
  int socket_fd = socket(AF_UNIX, SOCK_STREAM, 0);
  for (int round = 0; round < 20; round++) {
    errno = 4242;
    turn_and_spin(3);
    SHOW(0);
    SHOW(read(999, &byte, 1));
    SHOW(open("/no/such/file", O_RDONLY));
    SHOW(open(nowhere, O_RDONLY));
    SHOW(stat("/", &status));
    SHOW(usleep(2000));
    SHOW(poll(nullptr, 0, 1));
    SHOW(poll(static_cast<pollfd *>(nothing), 1, 1));
    SHOW(select(5, static_cast<fd_set *>(nothing), nullptr, nullptr, nullptr));
    SHOW(connect(socket_fd, static_cast<sockaddr *>(nothing), 16));
    SHOW(epoll_wait(999, reinterpret_cast<epoll_event *>(&status), 1, 0));
    SHOW(close(open("/dev/null", O_RDONLY)));
    SHOW(waitpid(-1, nullptr, 0));
    SHOW(execl("/no/such/program", "program", nullptr));
  }
  dlopen("/no/such/library.so", RTLD_NOW);
  fsync(999);
  printf("dlerror: %s\n", dlerror());
  list_fds();
}

static void children() {
  static volatile sig_atomic_t notices;
  signal(SIGCHLD, [](int) { notices = notices + 1; });
  for (int round = 0; round < 20; round++) {
    turn_and_spin(2);
    pid_t child = fork();
    if (child == 0) {
      turn_and_spin(2);
      _exit(3);
    }
    printf("fork %d\n", status_of(child));
    child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork): it is what is tested
    if (child == 0) {
      close(epoll_fd); // NOLINT(clang-analyzer-unix.Vfork): programs do
      execlp("sh", "sh", "-c", "exit 4", nullptr);
      _exit(127);
    }
    printf("vfork %d\n", status_of(child));
    const char *argv[] = {"false", nullptr};
    posix_spawnp(&child, "false", nullptr, nullptr, const_cast<char **>(argv), environ);
    printf("posix_spawn %d\n", status_of(child));
    child = _Fork();
    if (child == 0) {
      turn_and_spin(2);
      _exit(5);
    }
    printf("_Fork %d\n", status_of(child));
  }
  printf("%d notices\n", notices);
}

// Runs arguments[2] in place of a child whose loop is being sampled.
static void execs() {
  for (int round = 0; round < 60; round++) {
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
      epoll_fd = epoll_create1(0);
      turn_and_spin(2 + round * 0.03);
      execv(arguments[2], arguments + 2);
      _exit(127);
    }
    printf("exec %d\n", status_of(child));
  }
}

static void reaps_all() {
  turn_and_spin(5);
  if (fork() == 0)
    _exit(fork() ? 0 : usleep(20000));
  int count = 0;
  while (wait(nullptr) > 0)
    count++;
  printf("reaped %d\n", count);
}

static void closes_all() {
  turn_and_spin(5);
  closefrom(3);
  int fd = open("own-file", O_RDWR | O_CREAT | O_TRUNC, 0600);
  epoll_fd = epoll_create1(0);
  for (int round = 0; round < 5; round++)
    turn_and_spin(5);
  printf("size %ld\n", static_cast<long>(lseek(fd, 0, SEEK_END)));
  list_fds();
}

static void drops_root() {
  turn_and_spin(5);
  errno = 0;
  SHOW(chroot("."));
  SHOW(prctl(PR_SET_KEEPCAPS, 1));
  SHOW(setgroups(0, nullptr));
  SHOW(setgid(65534));
  SHOW(setuid(65534));
  turn_and_spin(5);
}

static void unshares() {
  turn_and_spin(5);
  errno = 0;
  SHOW(unshare(CLONE_NEWUSER | CLONE_NEWNET));
  turn_and_spin(5);
}

struct Farewell {
  ~Farewell() {
    puts("destructor ran");
  }
};

static void cancels() {
  for (int round = 0; round < 10; round++) {
    pthread_t thread;
    auto work = [](void *in_wait) -> void * {
      Farewell farewell;
      epoll_event event;
      epoll_wait(epoll_create1(0), &event, 1, in_wait ? -1 : 0);
      sleep(100);
      return nullptr;
    };
    pthread_create(&thread, nullptr, work, round % 2 ? &thread : nullptr);
    turn_and_spin(5);
    pthread_cancel(thread);
    void *result;
    pthread_join(thread, &result);
    printf("cancelled %d\n", result == PTHREAD_CANCELED);
  }
}

static void alarm_in(long us, long every_us) {
  itimerval timer = {{0, every_us}, {0, us}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

static void jumps() {
  static sigjmp_buf back;
  signal(SIGALRM, [](int) { siglongjmp(back, 1); });
  for (volatile int round = 0; round < 10; round = round + 1) {
    epoll_event event;
    if (!sigsetjmp(back, 1)) {
      alarm_in(3000, 0);
      round % 2 ? epoll_wait(epoll_fd, &event, 1, -1) : sleep(100);
    }
    SPIN_UNTIL(planted_now_ms() + 3);
    printf("jumped %d\n", round);
  }
}

static void hooks_in_handlers() {
  static volatile sig_atomic_t failures;
  signal(SIGALRM, [](int) {
    int saved = errno;
    int fd = open("/dev/null", O_WRONLY);
    failures = failures + (write(fd, "x", 1) != 1) + (poll(nullptr, 0, 0) != 0) + close(fd);
    errno = saved;
  });
  alarm_in(100, 100);
  for (int round = 0; round < 100; round++) {
    turn_and_spin(1.5);
    failures = failures + access("/", F_OK);
  }
  alarm_in(0, 0);
  printf("%d failures\n", failures);
}

static void throws() {
  int caught = 0;
  for (int round = 0; round < 10; round++) {
    turn_and_spin(0);
    for (int i = 0; i < 2000; i++) {
      try {
        throw std::string("thrown");
      } catch (const std::string &) {
        caught++;
      }
    }
  }
  printf("caught %d\n", caught);
}

static void coroutines() {
  static ucontext_t outer, inner;
  static struct { char fence[4096], stack[8192]; } room;
  memset(room.fence, 7, sizeof room.fence);
  getcontext(&inner);
  inner.uc_stack = {room.stack, 0, sizeof room.stack};
  inner.uc_link = &outer;
  makecontext(
      &inner,
      [] {
        for (int round = 0; round < 20; round++)
          turn_and_spin(3), usleep(1000), access("/", F_OK);
      },
      0);
  swapcontext(&outer, &inner);
  printf("fence intact %d\n", room.fence[sizeof room.fence - 1] == 7 && !memcmp(room.fence, room.fence + 1, 4095));
}

static void loads_and_unloads() {
  int loaded = 0;
  for (int round = 0; round < 20; round++) {
    turn_and_spin(0);
    for (int i = 0; i < 30; i++) {
      void *library = dlopen(i % 2 ? "libz.so.1" : "libuv.so.1", RTLD_NOW);
      loaded += library && dlclose(library) == 0;
    }
  }
  printf("loaded %d\n", loaded);
}

static void allocates() {
  for (int round = 0; round < 20; round++) {
    std::map<int, std::string> many;
    turn_and_spin(0);
    for (int i = 0; i < 10000; i++)
      many[i] = std::string(100, 'x');
    printf("kept %zu\n", many.size());
  }
}

static void controls_a_job() {
  pid_t job = fork();
  if (job == 0)
    for (;;)
      turn_and_spin(3);
  for (int round = 0; round < 50; round++) {
    int stopped, continued;
    usleep(1000 + 37 * round);
    kill(job, SIGSTOP);
    waitpid(job, &stopped, WUNTRACED);
    kill(job, SIGCONT);
    waitpid(job, &continued, WCONTINUED);
    printf("stopped %x, continued %x\n", stopped, continued);
  }
  kill(job, SIGTERM);
  printf("ended %d\n", status_of(job));
}

static void leaves_main_thread() {
  pthread_t thread;
  pthread_create(
      &thread, nullptr, [](void *) -> void * { return usleep(50000), puts("last thread"), nullptr; }, nullptr);
  turn_and_spin(5);
  pthread_exit(nullptr);
}

// From here on, to make a socket is fatal.
static void sandboxes() {
  sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  sock_fprog filter = {sizeof rules / sizeof *rules, rules};
  turn_and_spin(5);
  errno = 0;
  SHOW(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
  turn_and_spin(5);
  pid_t child = fork();
  if (child == 0)
    _exit(execlp("true", "true", nullptr));
  printf("child %d\n", status_of(child));
  printf("system %d\n", system("true"));
}

// Each signal comes just after a block, and so after a stop.
static void is_interrupted() {
  signal(SIGALRM, [](int) {});
  for (int round = 0; round < 5; round++) {
    epoll_event event;
    turn_and_spin(5);
    alarm_in(30000, 0);
    errno = 0;
    SHOW(epoll_wait(epoll_fd, &event, 1, 3000));
  }
}

int main(int argc, char **argv) {
  // clang-format off
#define HABIT(name) {#name, name}
  const std::map<std::string, void (*)()> HABITS = {
      HABIT(errnos), HABIT(children), HABIT(execs), HABIT(reaps_all), HABIT(closes_all), HABIT(drops_root),
      HABIT(unshares), HABIT(cancels), HABIT(jumps), HABIT(hooks_in_handlers), HABIT(throws), HABIT(coroutines),
      HABIT(loads_and_unloads), HABIT(allocates), HABIT(controls_a_job), HABIT(leaves_main_thread),
      HABIT(sandboxes), HABIT(is_interrupted),
  };
  // clang-format on
  if (argc < 2)
    return 2;
  arguments = argv;
  epoll_fd = epoll_create1(0);
  turn_and_spin(30);
  HABITS.at(argv[1])();
  return 7;
}
