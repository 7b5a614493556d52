#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <format>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <unistd.h>

#include "cli/framework/terminal.hpp"

namespace lichen::cli {
namespace {

// With no callbacks registered, requesting a stop is an atomic update, and so safe in a signal handler.
std::stop_source interrupts{std::nostopstate};

void handle_interrupt(int signal) {
  interrupts.request_stop();
  std::signal(signal, SIG_DFL);
}

constexpr Index ticks_per_second = 5;

}  // namespace

void reserve_standard_descriptors() {
  // open returns the lowest unused descriptor.
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(descriptor, F_GETFD) == -1 && open("/dev/null", O_RDONLY) == -1) return;
  }
}

void write_standard_output(const std::string& text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
}

void write_standard_error(const std::string& text) { std::fwrite(text.data(), 1, text.size(), stderr); }

std::stop_token stop_on_interrupt() {
  interrupts = std::stop_source();
  std::signal(SIGINT, handle_interrupt);
  std::signal(SIGTERM, handle_interrupt);
  return interrupts.get_token();
}

ProgressBar::ProgressBar() : is_terminal_(isatty(STDERR_FILENO) != 0), next_log_tick_(20 * ticks_per_second) {
  ticker_.emplace(std::chrono::milliseconds(1000 / ticks_per_second), [this] { redraw(); });
}

ProgressBar::~ProgressBar() {
  ticker_.reset();
  if (is_visible_) std::fputs("\r\033[K", stderr);
}

void ProgressBar::update(const Progress& progress) {
  const std::scoped_lock lock(mutex_);
  tasks_.update(progress, TaskClock::Clock::now());
}

void ProgressBar::redraw() {
  std::unique_lock lock(mutex_);
  const std::string line = tasks_.format_status(TaskClock::Clock::now());
  lock.unlock();
  if (is_terminal_) {
    // Line wrapping is disabled, or a narrow window would fill with old lines.
    if (std::exchange(is_visible_, !line.empty()) || is_visible_)
      write_standard_error(std::format("\r\033[?7l{}\033[K\033[?7h", line));
  } else if (++tick_count_ >= next_log_tick_ && !line.empty()) {
    write_standard_error(line + '\n');
    next_log_tick_ = tick_count_ + std::min(tick_count_, 600 * ticks_per_second);
  }
}

}  // namespace lichen::cli
