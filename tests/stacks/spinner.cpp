// Spins in the way that its argument names, under callers of known names. It is also built as a library.
#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <ctime>

// Each function keeps its own frame, since it is not inlined and still has work to do after its call.
namespace spinner {

volatile bool is_spinning = true;
void (*volatile work)();

[[gnu::noinline]] void spin() {
  while (is_spinning) {
  }
}

template <size_t Bytes>
[[gnu::noinline]] int with_buffer(int seed) {
  std::array<volatile char, Bytes> buffer{};
  work();
  return buffer[static_cast<size_t>(seed)];
}

void read_clock() {
  for (timespec time{}; is_spinning;) (void)clock_gettime(CLOCK_MONOTONIC, &time);
}

void make_system_calls() {
  while (is_spinning) getppid();
}

void spin_in_handler() {
  (void)std::signal(SIGUSR1, [](int) { spin(); });
  (void)std::raise(SIGUSR1);
}

void spin_too_deep() {
  work = spin;
  is_spinning = with_buffer<40'000>(is_spinning ? 1 : 0) == 0;
}

void run_new_code() {
#if defined(__x86_64__)
  constexpr std::array<unsigned char, 6> code = {0x55, 0x48, 0x89,
                                                 0xe5, 0xeb, 0xfe};  // makes a frame, and loops
#else
  constexpr std::array<unsigned, 3> code = {0xa9bf7bfd, 0x910003fd, 0x14000000};
#endif
  void* page =
      mmap(nullptr, sizeof code, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::memcpy(page, code.data(), sizeof code);
  __builtin___clear_cache(static_cast<char*>(page), static_cast<char*>(page) + sizeof code);
  void (*function)() = nullptr;
  std::memcpy(static_cast<void*>(&function), static_cast<void*>(&page), sizeof page);
  function();
}

}  // namespace spinner

extern "C" [[gnu::noinline]] int public_call(int seed) {
  if (spinner::work == nullptr) spinner::work = spinner::spin;
  return spinner::with_buffer<8000>(seed) + 1;
}
// As MPI's libraries have.
extern "C" [[gnu::alias("public_call")]] int p_public_call(int seed);

namespace {

void wait_for_word() {
  char word = 0;
  if (read(STDIN_FILENO, &word, 1) != 1) _exit(1);
}

void* call_public(void*) {
  spinner::is_spinning = public_call(0) == 0;
  return nullptr;
}

}  // namespace

// It says when it has started, and goes on at a word from the test.
int main(int count, char** words) {
  const auto is = [&](const char* way) { return count > 1 && std::strcmp(words[1], way) == 0; };
  if (write(STDOUT_FILENO, "\n", 1) != 1) return 1;
  wait_for_word();
  if (is("exec")) execv(words[2], words + 2);
  if (is("clock")) spinner::work = spinner::read_clock;
  if (is("calls")) spinner::work = spinner::make_system_calls;
  if (is("handler")) spinner::work = spinner::spin_in_handler;
  if (is("deep")) spinner::work = spinner::spin_too_deep;
  if (is("new-code")) spinner::work = spinner::run_new_code;
  if (is("library")) {
    void* symbol = dlsym(dlopen(words[2], RTLD_NOW), "public_call");
    int (*function)(int) = nullptr;
    std::memcpy(static_cast<void*>(&function), static_cast<void*>(&symbol), sizeof symbol);
    unlink(words[2]);
    return function(0) + 1;
  }
  if (is("thread")) {
    pthread_t thread{};
    pthread_create(&thread, nullptr, call_public, nullptr);
    if (write(STDOUT_FILENO, "\n", 1) != 1) return 1;
    wait_for_word();
    spinner::is_spinning = false;
    pthread_join(thread, nullptr);
    pause();
  }
  return public_call(count) + 1;
}
