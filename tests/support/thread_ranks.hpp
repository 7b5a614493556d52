#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include <lichen/distributed/ranks.hpp>

/// Ranks that are threads of this process, for tests of distributed loops without MPI.
class ThreadRanks final : public lichen::Ranks {
 public:
  struct Result {
    /// One per rank.
    std::vector<int> exit_codes;
    /// The message of each call of the failure handler.
    std::vector<std::string> reports{};
    /// The argument of each call of the failure handler.
    std::vector<lichen::Failure> failures{};
  };

  static Result run_all(int rank_count, const Job& job) {
    Channel channel;
    Result result{std::vector<int>(rank_count)};
    const auto on_failure = [&](const lichen::Failure& failure) {
      const std::scoped_lock lock(channel.mutex);
      result.reports.push_back(failure.message);
      result.failures.push_back(failure);
    };
    std::vector<std::jthread> threads(rank_count);
    for (int r = 0; r < rank_count; ++r) {
      threads[r] = std::jthread(
          [&, r] { result.exit_codes[r] = ThreadRanks(channel, r, rank_count).run(job, on_failure); });
    }
    threads.clear();
    return result;
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }

 private:
  struct Channel {
    std::mutex mutex;
    std::condition_variable message_added;
    /// The messages by round, then by rank.
    std::map<int, std::map<int, std::string>> rounds;
  };

  ThreadRanks(Channel& channel, int rank, int size) : channel_(&channel), rank_(rank), size_(size) {}

  std::optional<std::vector<std::string>> all_gather(const std::string& message,
                                                     std::optional<Seconds> /*timeout*/) override {
    std::unique_lock lock(channel_->mutex);
    std::map<int, std::string>& round = channel_->rounds[round_index_++];
    round[rank_] = message;
    channel_->message_added.notify_all();
    channel_->message_added.wait(lock, [&] { return std::ssize(round) == size_; });
    std::vector<std::string> messages(size_);
    for (const auto& [sender, text] : round) messages[sender] = text;
    return messages;
  }

  Channel* channel_;
  int rank_;
  int size_;
  int round_index_ = 0;
};
