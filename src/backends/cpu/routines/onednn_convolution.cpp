#include "backends/cpu/routines/onednn_convolution.h"

#include <dnnl.hpp>
#include <list>
#include <mutex>

#include "backends/cpu/backend.h"
#include "backends/cpu/library.h"
#include "backends/cpu/threads.h"
#include "base/fail.h"
#include "naught/cpu.h"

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
      for (Shape* each : {&shape, &strides})
        std::rotate(each->begin() + 1, each->end() - 1, each->end());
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
  int64_t workspace_bytes() const { return bytes_; }

  /// Runs `count` times, each time `steps` further in the memory. The weight's gradients are
  /// summed.
  void run(std::array<float*, 3> data, float* bias, const std::array<int64_t, 3>& steps,
           int64_t count, std::byte* workspace) const {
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
    return std::exchange(bytes_,
                         bytes_ + round_up(static_cast<int64_t>(description.get_size()), 64));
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
  void add_up(const dnnl::memory& latest, std::byte* workspace, int64_t i, int64_t count) const {
    auto* term = static_cast<float*>(latest.get_data_handle());
    auto* total = reinterpret_cast<float*>(workspace + total_offset_);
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
  int64_t bytes_ = 0;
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

/// A convolution cut into a task for each thread: the batch into shares, and if those are too few
/// or the weight is the larger, the channels of the unknown into slices.
class Division {
 public:
  explicit Division(const ConvolutionCall& call)
      : call_(call),
        sliced_(call.groups > 1          ? &Convolution::groups
                : call.unknown == kInput ? &Convolution::channels
                                         : &Convolution::filters) {
    for (const auto side : {kInput, kWeight, kOutput}) {
      strides_[side] = contiguous_strides(call.shape_of(side));
    }
    const int64_t threads = std::clamp<int64_t>(call.work() / kWorkPerThread, 1, get_num_threads());
    const int64_t size = call.*sliced_;
    const int64_t unit = call.groups > 1 && call.filters >= 16 ? 1 : 16;
    const int64_t slices =
        weight_size() > call.batch * image_size() ? threads : ceil_div(threads, call.batch);
    const int64_t width = round_up(ceil_div(size, slices), unit);
    shares_ = std::clamp<int64_t>(threads / ceil_div(size, width), 1, call.batch);
    for (int64_t share = 0; share < shares_; ++share) {
      for (int64_t first = 0; first < size; first += width) {
        add_task(share, first, std::min(width, size - first));
      }
    }
  }

  bool run() const {
    if (std::ranges::count(tasks_, nullptr, &Task::compiled) > 0) return false;
    // Each share after the first has a weight's gradient of its own. The memory is taken outside
    // the guard, since fork locks the allocator before it waits for the libraries.
    const int64_t partials = call_.unknown == kWeight ? (shares_ - 1) * weight_size() : 0;
    const Storage memory(backend(), workspace_bytes_ + partials * sizeof(float));
    auto* workspace = static_cast<std::byte*>(memory.buffer());
    auto* partial = reinterpret_cast<float*>(workspace + workspace_bytes_);
    const InLibrary guard;
    parallel_for(std::ssize(tasks_), call_.work(), [&](int64_t begin, int64_t end) {
      const WithoutOpenMp single_threaded;
      for (int64_t i = begin; i < end; ++i) run_task(tasks_[i], workspace, partial);
    });
    parallel_for(weight_size(), partials, [&](int64_t begin, int64_t end) {
      float* total = call_.data[kWeight];
      for (const float* term = partial; term < partial + partials; term += weight_size()) {
        std::transform(total + begin, total + end, term + begin, total + begin, std::plus());
      }
    });
    return true;
  }

 private:
  struct Task {
    std::shared_ptr<const Compiled> compiled;
    int64_t share;
    int64_t first_of_slice;
    int64_t images_at_once;
    int64_t workspace_offset;
  };

  int64_t weight_size() const { return call_.groups * call_.filters * strides_[kWeight][0]; }
  int64_t image_size() const { return strides_[kInput][0] + strides_[kOutput][0]; }
  int64_t first_image(int64_t share) const { return call_.batch * share / shares_; }

  void add_task(int64_t share, int64_t first, int64_t width) {
    constexpr int64_t kCached = 1 << 17;
    Convolution part = call_;
    part.*sliced_ = width;
    // Each step passes over the whole weight, or its gradient, so it should have more to do.
    const int64_t room = std::max(kCached, (call_.unknown == kWeight ? 8 : 1) * weight_size());
    const int64_t images = first_image(share + 1) - first_image(share);
    part.batch = std::clamp<int64_t>(room / image_size(), 1, images);
    while (images % part.batch != 0) --part.batch;
    const Task& task = tasks_.emplace_back(
        Task{compile({part, call_.groups, call_.channels, call_.filters, call_.bias != nullptr}),
             share, first, part.batch, workspace_bytes_});
    if (task.compiled) workspace_bytes_ += task.compiled->workspace_bytes();
  }

  void run_task(const Task& task, std::byte* workspace, float* partial) const {
    // The first channel and filter of the slice.
    const int64_t first = task.first_of_slice;
    const int64_t group = sliced_ == &Convolution::groups ? first : 0;
    const int64_t channel = sliced_ == &Convolution::channels ? first : 0;
    const int64_t filter = group * call_.filters + (sliced_ == &Convolution::filters ? first : 0);

    const int64_t image = first_image(task.share);
    const int axis = call_.format.channel_axis();
    std::array data = call_.data;
    if (call_.unknown == kWeight && task.share > 0) {
      data[kWeight] = partial + (task.share - 1) * weight_size();
    }
    const auto& [input, weight, output] = strides_;
    data[kInput] += image * input[0] + (group * call_.channels + channel) * input[axis];
    data[kWeight] += filter * weight[0] + channel * weight[1];
    data[kOutput] += image * output[0] + filter * output[axis];
    const int64_t step = task.images_at_once;
    task.compiled->run(data, call_.bias != nullptr ? call_.bias + filter : nullptr,
                       {step * input[0], 0, step * output[0]},
                       (first_image(task.share + 1) - image) / step,
                       workspace + task.workspace_offset);
  }

  const ConvolutionCall& call_;
  int64_t Convolution::*sliced_;
  std::array<Shape, 3> strides_;
  int64_t shares_ = 1;
  std::vector<Task> tasks_;
  int64_t workspace_bytes_ = 0;
};

}  // namespace

bool convolve_by_onednn(const ConvolutionCall& call) try {
  return Division(call).run();
} catch (const dnnl::error& error) {
  if (error.status == dnnl_out_of_memory) fail<MemoryError>("oneDNN ran out of memory");
  fail<Error>("oneDNN failed: {}", error.what());
}

}  // namespace naught::cpu
