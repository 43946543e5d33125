#pragma once

#include <map>
#include <set>

#include "graph/graph.h"

namespace naught::graph {

/// The first size that dynamic axes are tried at. It divides in many ways.
inline constexpr int64_t kTrialSize = 3360;

/// Infers types by rehearsing each statement in several worlds, which give the dynamic axes
/// different sizes. An axis on which they agree is static. A world ends at a statement that its
/// sizes do not suit, and a statement that suits none is an error. Small tensors that depend on
/// nothing but constants and shapes do have data, since they may be used as sizes.
class Worlds {
 public:
  /// Where `sizes_are_real`, one world keeps the sizes that come from outside the rehearsal, and
  /// the other replaces each 0.
  explicit Worlds(bool sizes_are_real);

  /// Gives the data of a number or a tensor from outside.
  void tell(Id value, const Datum& datum) { told_[value] = datum; }

  /// The types of the statement's results, whose data `keep` then stores. It may `repair` the
  /// worlds by running the graph again with a dynamic axis held at a size that the statement asks
  /// for.
  std::vector<std::optional<Type>> rehearse(const Graph& graph, const Statement& statement,
                                            bool repair);
  void keep(const std::vector<Id>& results);
  /// The results of the last rehearsal in the first world that is left.
  const std::vector<Datum>& results() const;
  /// A value in that world.
  Datum read(const Graph& graph, Id value);
  /// Starts each of `to` as a tensor like the one at its place in `from`.
  void pass(const Graph& graph, const std::vector<Id>& from, const std::vector<Id>& to);

  /// A branch may end worlds that the code after it suits.
  std::vector<bool> living() const;
  void revive(const std::vector<bool>& living);

 private:
  struct World {
    int64_t size;
    /// Which way it takes a branch, and whether it runs a loop twice or once.
    bool turns;
    /// What it adds to `size`, so that the difference of two sizes does not seem static.
    int64_t per_axis = 0;
    int64_t per_input = 0;
    bool alive = true;
    Frame frame{};
    std::vector<bool> known{};
    std::vector<Datum> results{};
    /// The numbers that come from tensors with no data, and whether `results` does.
    std::set<Id> guesses{};
    bool has_guessed = false;
  };
  using Pins = std::map<std::pair<Id, int>, int64_t>;

  static std::vector<Datum> run_call(World& world, const Statement& statement);
  static void keep(World& world, const std::vector<Id>& values, const std::vector<Datum>& data);
  Datum from_outside(const Graph& graph, const World& world, Id value) const;
  void provide(const Graph& graph, World& world, const std::vector<Id>& values) const;
  std::vector<Datum> run(const Graph& graph, World& world, const Statement& statement) const;
  std::vector<Datum> run(const Graph& graph, World& world, const Block& block,
                         const std::vector<Datum>& inputs) const;
  std::vector<Datum> run_branches(const Graph& graph, World& world,
                                  const Statement& statement) const;
  /// Returns the first error, if any world met one.
  std::exception_ptr run_all(const Graph& graph, const Statement& statement);
  bool try_repair(const Graph& graph, const Statement& statement);
  bool try_pins(const Graph& graph, const Statement& statement, const Pins& more);
  bool has_general_world() const { return worlds_[0].alive || worlds_[1].alive; }
  std::vector<std::optional<Type>> agreed_types(const Graph& graph, const Statement& statement);

  bool sizes_are_real_;
  std::map<Id, Datum> told_;
  std::vector<World> worlds_;
  Pins pins_;
};

}  // namespace naught::graph
