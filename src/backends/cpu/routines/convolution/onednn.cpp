#include <dnnl.hpp>
#include <list>
#include <mutex>

#include "backends/cpu/library.h"
#include "backends/cpu/routines/convolution/call.h"
#include "base/fail.h"

// oneDNN convolves tensors in layouts of its own. Each of our threads takes a few images at a time
// into those and back, while they are in its cache.

namespace naught::cpu {
namespace {

using routine::Convolution;
using enum Convolution::Side;
using Description = dnnl::memory::desc;
using Sizes = dnnl::memory::dims;

constexpr auto kFloat = dnnl::memory::data_type::f32;

const dnnl::engine& engine() {
  static const auto* const instance = new dnnl::engine(dnnl::engine::kind::cpu, 0);
  return *instance;
}

/// Version 2 describes an operation before choosing its code, and version 3 does both at once.
template <class Primitive, class... Hint, class... Settings>
typename Primitive::primitive_desc choose(const std::tuple<Hint...>& hint,
                                          const Settings&... settings) {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);  // Threads share the primitives.
#if DNNL_VERSION_MAJOR >= 3
  return {engine(), settings..., std::get<Hint>(hint)..., attributes};
#else
  return {typename Primitive::desc(settings...), attributes, engine(), std::get<Hint>(hint)...};
#endif
}

/// A part of a convolution that one primitive computes.
struct Piece {
  Convolution part;
  /// The whole, as far as its strides depend on it.
  int64_t groups;
  int64_t channels;
  int64_t filters;
  bool has_bias;

  bool operator==(const Piece&) const = default;

  /// Where the part's elements lie within the whole.
  Description plain(Convolution::Side side) const {
    Convolution whole = part;
    std::tie(whole.groups, whole.channels, whole.filters) = std::tie(groups, channels, filters);
    Shape shape = part.shape_of(side);
    Shape strides = contiguous_strides(whole.shape_of(side));
    if (side == kWeight && part.groups > 1) {
      shape[0] = part.filters;
      shape.insert(0, part.groups);
      strides.insert(0, strides[0] * filters);
    } else if (side != kWeight && part.format.channels_last) {
      for (Shape* each : {&shape, &strides}) {
        std::rotate(each->begin() + 1, each->end() - 1, each->end());
      }
    }
    return {Sizes(shape.begin(), shape.end()), kFloat, Sizes(strides.begin(), strides.end())};
  }

  /// The layout that oneDNN is asked for.
  Description wanted(Convolution::Side side) const {
    using enum dnnl::memory::format_tag;
    const bool kept = side != kWeight && part.format.channels_last;
#if DNNL_VERSION_MAJOR >= 3
    const Sizes sizes = plain(side).get_dims();
#else
    const Sizes sizes = plain(side).dims();
#endif
    return {sizes, kFloat, kept ? std::array{nwc, nhwc, ndhwc}[part.format.rank - 1] : any};
  }
};

/// The primitives for a piece, and the plan of the workspace that they need.
class Compiled {
 public:
  explicit Compiled(const Piece& piece) : unknown_(piece.part.unknown) {
    Sizes strides;
    Sizes gaps;
    Sizes before;
    Sizes after;
    for (const SlidingAxis& axis : piece.part.sliding) {
      strides.push_back(axis.stride);
      gaps.push_back(axis.dilation - 1);
      before.push_back(axis.before);
      after.push_back(axis.overhang());
    }
    constexpr auto kDirect = dnnl::algorithm::convolution_direct;
    const Description x = piece.wanted(kInput);
    const Description w = piece.wanted(kWeight);
    const Description y = piece.wanted(kOutput);
    if (piece.has_bias) {
      bias_ = {{piece.part.groups * piece.part.filters}, kFloat, dnnl::memory::format_tag::a};
    }
    const auto forward =
        choose<dnnl::convolution_forward>(std::tuple(),
                                          unknown_ == kOutput ? dnnl::prop_kind::forward_inference
                                                              : dnnl::prop_kind::forward_training,
                                          kDirect, x, w, bias_, y, strides, gaps, before, after);
    if (unknown_ == kOutput) {
      adopt(piece, forward, {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST});
    } else if (unknown_ == kInput) {
      adopt(piece,
            choose<dnnl::convolution_backward_data>(std::tuple(forward), kDirect, x, w, y, strides,
                                                    gaps, before, after),
            {DNNL_ARG_DIFF_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DIFF_DST});
    } else {
      adopt(piece,
            choose<dnnl::convolution_backward_weights>(std::tuple(forward), kDirect, x, w, y,
                                                       strides, gaps, before, after),
            {DNNL_ARG_SRC, DNNL_ARG_DIFF_WEIGHTS, DNNL_ARG_DIFF_DST});
    }
  }

  bool is_fast() const { return static_cast<bool>(primitive_); }
  int64_t workspace_size() const { return reserved_; }

  /// Runs `count` times, each time `steps` further in the memory. The weight's gradients are
  /// summed.
  void run(std::array<float*, 3> data, float* bias, const std::array<int64_t, 3>& steps,
           int64_t count, float* workspace) const {
    dnnl::stream stream(engine());
    std::unordered_map<int, dnnl::memory> arguments;
    arguments[DNNL_ARG_SCRATCHPAD] = {scratchpad_, engine(), workspace};
    if (bias != nullptr) arguments[DNNL_ARG_BIAS] = {bias_, engine(), bias};
    std::array<dnnl::memory, 3> plain;
    for (const auto side : {kInput, kWeight, kOutput}) {
      const Port& port = ports_[side];
      plain[side] = {port.plain, engine(), data[side]};
      arguments[port.argument] =
          port.reorder ? dnnl::memory(port.own, engine(), workspace + port.offset) : plain[side];
    }
    const auto transfer = [&](Convolution::Side side) {
      const Port& port = ports_[side];
      if (!port.reorder) return;
      dnnl::memory& own = arguments[port.argument];
      side == unknown_ ? port.reorder.execute(stream, own, plain[side])
                       : port.reorder.execute(stream, plain[side], own);
    };

    if (unknown_ != kWeight) transfer(kWeight);
    for (int64_t i = 0; i < count; ++i) {
      for (const auto side : {kInput, kOutput}) {
        if (i > 0) plain[side].set_data_handle(data[side] += steps[side]);
        if (side != unknown_) transfer(side);
      }
      primitive_.execute(stream, arguments);
      if (unknown_ != kWeight) {
        transfer(unknown_);
      } else if (count > 1) {
        add_up(arguments[ports_[kWeight].argument], workspace, i, count);
      }
    }
    if (unknown_ == kWeight) transfer(kWeight);
  }

 private:
  struct Port {
    int argument;
    Description plain;
    Description own;
    /// Null if the two are the same.
    dnnl::reorder reorder{};
    int64_t offset = 0;
  };

  int64_t reserve(const Description& description) {
    const int64_t lines = ceil_div(static_cast<int64_t>(description.get_size()), 64);
    return std::exchange(reserved_, reserved_ + lines * 16);
  }

  void adopt(const Piece& piece, const dnnl::primitive_desc& chosen, std::array<int, 3> arguments) {
    if (std::string_view(chosen.impl_info_str()).starts_with("ref")) return;
    scratchpad_ = chosen.scratchpad_desc();
    reserve(scratchpad_);
    for (const auto side : {kInput, kWeight, kOutput}) {
      Port& port = ports_[side];
      port = {arguments[side], piece.plain(side),
              chosen.query_md(dnnl::query::exec_arg_md, arguments[side])};
      if (port.own == port.plain) continue;
      port.offset = reserve(port.own);
      port.reorder = dnnl::reorder({engine(), side == unknown_ ? port.own : port.plain, engine(),
                                    side == unknown_ ? port.plain : port.own});
    }
    if (unknown_ == kWeight) total_offset_ = reserve(ports_[kWeight].own);
    primitive_ = dnnl::primitive(chosen);
  }

  /// Leaves the sum of all the terms in the last.
  void add_up(const dnnl::memory& latest, float* workspace, int64_t i, int64_t count) const {
    auto* term = static_cast<float*>(latest.get_data_handle());
    float* total = workspace + total_offset_;
    const size_t size = ports_[kWeight].own.get_size() / sizeof(float);
    if (i == 0) {
      std::copy_n(term, size, total);
    } else {
      std::transform(term, term + size, total, i + 1 < count ? total : term, std::plus());
    }
  }

  Convolution::Side unknown_;
  dnnl::primitive primitive_;
  std::array<Port, 3> ports_{};
  Description bias_;
  Description scratchpad_;
  int64_t total_offset_ = 0;
  int64_t reserved_ = 0;
};

/// Keeps the pieces that were used last. Null if oneDNN is no use.
std::shared_ptr<const Compiled> compile(const Piece& piece) {
  constexpr size_t kKept = 512;
  using Entry = std::pair<Piece, std::shared_ptr<const Compiled>>;
  static auto& entries = *new std::list<Entry>;
  static std::mutex mutex;
  const InLibrary guard;
  const std::scoped_lock lock(mutex);
  if (const auto found = std::ranges::find(entries, piece, &Entry::first); found != entries.end()) {
    entries.splice(entries.begin(), entries, found);
    return found->second;
  }
  const WithoutOpenMp single_threaded;
  std::shared_ptr<const Compiled> compiled;
  try {
    compiled = std::make_shared<const Compiled>(piece);
  } catch (const dnnl::error& error) {
    if (error.status == dnnl_out_of_memory) throw;
  }
  entries.emplace_front(piece, compiled && compiled->is_fast() ? compiled : nullptr);
  if (entries.size() > kKept) entries.pop_back();
  return entries.front().second;
}

/// A task's piece, and the distances in memory to its first elements and between its steps.
struct Placement {
  Placement(const ConvolutionCall& call, int64_t Convolution::*sliced, const Division::Task& task) {
    constexpr int64_t kCached = 1 << 17;
    const Shape input = contiguous_strides(call.shape_of(kInput));
    const Shape weight = contiguous_strides(call.shape_of(kWeight));
    const Shape output = contiguous_strides(call.shape_of(kOutput));

    Convolution part = call;
    part.*sliced = task.slice.count;
    // Each step passes over the whole weight, or its gradient, so it should have more to do.
    const int64_t room = std::max(kCached, (call.unknown == kWeight ? 8 : 1) * call.weight_size());
    part.batch = std::clamp<int64_t>(room / (input[0] + output[0]), 1, task.items.count);
    while (task.items.count % part.batch != 0) --part.batch;
    compiled = compile({part, call.groups, call.channels, call.filters, call.bias != nullptr});
    steps = {part.batch * input[0], 0, part.batch * output[0]};
    count = task.items.count / part.batch;

    const auto first = [&](auto member) { return member == sliced ? task.slice.first : 0; };
    const int64_t group = first(&Convolution::groups);
    const int64_t channel = first(&Convolution::channels);
    const int axis = call.format.channel_axis();
    filter = group * call.filters + first(&Convolution::filters);
    offsets = {task.items.first * input[0] + (group * call.channels + channel) * input[axis],
               filter * weight[0] + channel * weight[1],
               task.items.first * output[0] + filter * output[axis]};
  }

  std::shared_ptr<const Compiled> compiled;
  std::array<int64_t, 3> offsets;
  std::array<int64_t, 3> steps;
  int64_t count;
  int64_t filter;
};

bool run_pieces(const ConvolutionCall& call) {
  // oneDNN would compute a whole vector of channels, where the composite's product wastes nothing.
  if (call.unknown == kInput && call.groups == 1 && call.channels <= 4) return false;
  // Its offsets are 32 bits wide.
  const auto is_vast = [](const SlidingAxis& axis) {
    return std::max({axis.stride, axis.dilation, axis.before, axis.overhang()}) > 1 << 13;
  };
  if (std::ranges::any_of(call.sliding, is_vast)) return false;
  const auto sliced = call.groups > 1          ? &Convolution::groups
                      : call.unknown == kInput ? &Convolution::channels
                                               : &Convolution::filters;
  const int64_t images = call.shape_of(kInput).product() + call.shape_of(kOutput).product();
  const Division division(call, call.batch, call.*sliced,
                          call.groups > 1 && call.filters >= 16 ? 1 : 16,
                          call.weight_size() > images);
  std::vector<Placement> placements;
  int64_t room = 0;
  for (const Division::Task& task : division.tasks()) {
    const auto& compiled = placements.emplace_back(call, sliced, task).compiled;
    if (!compiled) return false;
    room = std::max(room, compiled->workspace_size());
  }
  const Workspace workspace(room * std::ssize(placements));
  const InLibrary guard;
  division.run([&](int64_t index, float* weight) {
    const WithoutOpenMp single_threaded;
    const auto& [compiled, offsets, steps, count, filter] = placements[index];
    compiled->run({call.data[kInput] + offsets[kInput], weight + offsets[kWeight],
                   call.data[kOutput] + offsets[kOutput]},
                  call.bias != nullptr ? call.bias + filter : nullptr, steps, count,
                  workspace.data() + index * room);
  });
  return true;
}

}  // namespace

bool convolve_by_onednn(const ConvolutionCall& call) try {
  return run_pieces(call);
} catch (const dnnl::error& error) {
  if (error.status == dnnl_out_of_memory) fail<MemoryError>("oneDNN ran out of memory");
  fail<Error>("oneDNN failed: {}", error.what());
}

}  // namespace naught::cpu
