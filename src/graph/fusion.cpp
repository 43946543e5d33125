#include "graph/fusion.h"

#include <set>

#include "core/summing_map.h"
#include "graph/interpreter.h"

// Going backwards, each element-wise statement joins the groups that read its value, if that spares
// storing it. Nothing here looks at a size but to see whether two shapes were the same.

namespace naught::graph {
namespace {

/// A group's gradient reads its operands and one more for each order, and writes one for each.
constexpr size_t kMaxGroupOperands = kMaxOperands / 2 - 1;
constexpr size_t kMaxGroupInstructions = 256;
constexpr size_t kMaxCopies = 3;

class Fusion {
 public:
  Fusion(const Graph& graph, const Block& block, bool gradients)
      : graph_(graph),
        gradients_(gradients),
        statements_(live_statements(block)),
        results_(block.results.begin(), block.results.end()) {}

  std::vector<Group> run() {
    for (int position = static_cast<int>(statements_.size()) - 1; position >= 0; --position) {
      visit(position);
    }
    std::vector<Group> groups;
    for (auto each = growing_.rbegin(); each != growing_.rend(); ++each) {
      std::ranges::reverse(each->members);
      groups.push_back(std::move(*each));
    }
    return groups;
  }

 private:
  /// Its members are in reverse order.
  struct Growing : Group {
    int position;
    std::set<Id> operands{};
    size_t instructions = 0;
    size_t costly_instructions = 0;

    const Member& root() const { return members.front(); }
  };

  bool needs_gradient(const Statement& statement) const {
    return gradients_ && statement.grad_mode != false &&
           std::ranges::any_of(statement.bindings, [&](const Binding& binding) {
             return graph_.types[binding.value].needs_gradient;
           });
  }

  void visit(int position) {
    const Statement& statement = *statements_[position];
    std::optional<Expansion> expansion = graph_.fuses ? expand(graph_, statement) : std::nullopt;
    const Group::Member member{
        &statement, expansion ? std::make_shared<const Expansion>(*std::move(expansion)) : nullptr};
    if (!try_join(member)) {
      growing_.push_back({{}, position});
      add(growing_.size() - 1, member);
    }
    if (statement.op->has(kStateful) || !statement.writes.empty()) barrier_ = position;
    if (statement.op->has(kStateful) && std::string_view(statement.op->key) == "run_backward") {
      written_later_.clear();
    }
    for (const Id value : statement.writes) written_later_.insert(graph_.types[value].memory);
  }

  void add(size_t index, const Group::Member& member) {
    Growing& group = growing_[index];
    group.members.push_back(member);
    group.takes_gradients |= needs_gradient(*member.statement);
    if (member.expansion) {
      group.instructions += member.expansion->instructions;
      group.costly_instructions += member.expansion->costly_instructions;
    }
    for (const Id value : member.statement->results) group.operands.erase(value);
    for (const Id value : uses_of(*member.statement)) {
      group.operands.insert(value);
      readers_[value].insert(index);
    }
  }

  bool try_join(const Group::Member& member) {
    const Statement& statement = *member.statement;
    if (!member.expansion || member.expansion->reduction || statement.destination != kNoValue) {
      return false;
    }
    const Id value = statement.results[0];
    const std::set<size_t> readers = readers_[value];
    if (readers.empty()) return false;

    const auto fits = [&](size_t index) { return can_join(member, growing_[index]); };
    if (!results_.contains(value) && std::ranges::all_of(readers, fits) &&
        (readers.size() == 1 || (readers.size() <= kMaxCopies && is_worth_repeating(member)))) {
      for (const size_t index : readers) add(index, member);
      return true;
    }

    // The value must be stored, which the first of its readers can do on the way.
    const size_t first = *readers.rbegin();
    Growing& group = growing_[first];
    const Group::Member& root = group.root();
    if (!fits(first) || group.takes_gradients || needs_gradient(statement) ||
        root.expansion->reduction || root.statement->destination != kNoValue ||
        graph_.types[value].shape != root.expansion->space) {
      return false;
    }
    add(first, member);
    group.extra_outputs.push_back(value);
    return true;
  }

  bool can_join(const Group::Member& member, const Growing& group) const {
    const Statement& statement = *member.statement;
    const auto& [root, expansion] = group.root();
    const Id value = statement.results[0];
    if (!expansion || barrier_ < group.position || root->grad_mode != statement.grad_mode ||
        root->destination == value) {
      return false;
    }
    if (group.takes_gradients || needs_gradient(statement)) {
      // Ties are found by computing again, which need not give a longer program's very bits.
      if (expansion->reduction && expansion->reduction->reducer != Reducer::sum) return false;
      // The group would save these operands, where the statement alone may have saved nothing.
      const auto is_overwritten = [&](Id operand) {
        return written_later_.contains(graph_.types[operand].memory);
      };
      if (!group.extra_outputs.empty() ||
          std::ranges::any_of(bound_values(statement), is_overwritten)) {
        return false;
      }
    }
    // A smaller value would be computed again for each repeat, but for a single number.
    const Shape& shape = graph_.types[value].shape;
    if (shape != expansion->space && (shape.rank() > 0 || needs_gradient(statement))) return false;

    std::set<Id> operands = group.operands;
    for (const Binding& binding : statement.bindings) operands.insert(binding.value);
    if (needs_gradient(statement) && !saves_gradient_work(member, group)) return false;
    return operands.size() + group.extra_outputs.size() <= kMaxGroupOperands &&
           group.instructions + member.expansion->instructions <= kMaxGroupInstructions;
  }

  /// The work of a group's backward pass, in reads of one operand, where the gradient of each
  /// broadcast operand takes a pass of its own over the whole program.
  size_t gradient_work(const std::set<Id>& operands, const Shape& space, size_t costly) const {
    size_t passes = 0;
    bool has_full_size_pass = false;
    size_t reads = 1 + costly;
    for (const Id operand : operands) {
      const Type& type = graph_.types[operand];
      passes += type.needs_gradient && type.shape != space ? 1 : 0;
      has_full_size_pass |= type.needs_gradient && type.shape == space;
      reads += type.is_number ? 0 : 1;
    }
    return (passes + (has_full_size_pass ? 1 : 0)) * reads;
  }

  bool saves_gradient_work(const Group::Member& member, const Growing& group) const {
    constexpr size_t kStoring = 4;  // A value and its gradient, each written and read.
    const Type& type = graph_.types[member.statement->results[0]];
    if (can_sum_in_map(backend_for(type.place), type.dtype)) return true;
    const std::vector<Id> bound = bound_values(*member.statement);
    const std::set<Id> own(bound.begin(), bound.end());
    std::set<Id> joined = group.operands;
    joined.erase(member.statement->results[0]);
    joined.insert(own.begin(), own.end());
    const Shape& space = group.root().expansion->space;
    const size_t costly = member.expansion->costly_instructions;
    return gradient_work(joined, space, group.costly_instructions + costly) <=
           gradient_work(group.operands, space, group.costly_instructions) +
               gradient_work(own, space, costly) + kStoring;
  }

  /// Computing it again reads no more memory than reading it would.
  bool is_worth_repeating(const Group::Member& member) const {
    std::set<Id> full_size;
    for (const Id operand : bound_values(*member.statement)) {
      if (graph_.types[operand].shape == member.expansion->space) full_size.insert(operand);
    }
    return member.expansion->costly_instructions == 0 && full_size.size() <= 1;
  }

  const Graph& graph_;
  bool gradients_;
  std::vector<const Statement*> statements_;
  std::set<Id> results_;
  /// The last first.
  std::vector<Growing> growing_;
  std::map<Id, std::set<size_t>> readers_;
  /// The next statement that changes a tensor. Nothing is put off past it.
  int barrier_ = std::numeric_limits<int>::max();
  /// The memories that are written before the next backward pass.
  std::set<Id> written_later_;
};

}  // namespace

std::vector<Group> fuse(const Graph& graph, const Block& block, bool gradients) {
  return Fusion(graph, block, gradients).run();
}

}  // namespace naught::graph
