#include "ops/convolved.h"

#include "base/element.h"
#include "core/leaf.h"
#include "core/map.h"
#include "core/matmul.h"
#include "core/routine.h"
#include "core/views.h"
#include "ops/windows.h"

namespace naught {
namespace {

using routine::Convolution;
using enum Convolution::Side;

/// The definition: for each group, output = weight @ patches, as matrices that have a column for
/// each window of each image. The patches repeat the input many times, so it takes a few images at
/// a time.
class AsMatrices {
 public:
  AsMatrices(const Convolution& problem, const Sides& sides) : problem_(problem), sides_(sides) {}

  Tensor solve(const Array& like, const Tensor& bias) const {
    const Shape shape = problem_.shape_of(problem_.unknown);
    if (problem_.unknown == kWeight) {
      Tensor total;
      for_each_part([&](Part part) {
        accumulate(total, matrix_product(output(part), matrix_transpose(patches(part))));
      });
      return reshaped(total, shape);
    }
    Tensor result = make_tensor(like.backend(), shape, like.dtype);
    for_each_part([&](Part part) {
      const Tensor target = images(result, part);
      const Tensor values = problem_.unknown == kInput ? solve_input(part) : solve_output(part);
      if (!bias.defined()) return map_into(target, kIdentity, {values});
      map_into(target, kSum, {values, along_channels(bias, {problem_.format.rank, false})});
    });
    return result;
  }

 private:
  struct Part {
    int64_t first;
    int64_t count;
  };

  template <class Visit>
  void for_each_part(const Visit& visit) const {
    const bool on_host = sides_[problem_.unknown == kInput ? kWeight : kInput].place() == Place();
    const int64_t room = on_host ? 1 << 21 : 1 << 26;
    const int64_t each = checked_count({problem_.groups, depth(), windows()});
    const int64_t most = room / (each + 1) + 1;
    int64_t first = 0;
    do {
      visit(Part{first, std::min(most, problem_.batch - first)});
    } while ((first += most) < problem_.batch);
  }

  int64_t depth() const { return problem_.channels * problem_.sliding.kernel().product(); }
  int64_t windows() const { return checked_count(problem_.sliding.output()); }

  Tensor images(const Tensor& all, Part part) const {
    return narrowed(channels_first(all, problem_.format), 0, part.first, part.count);
  }
  Tensor weight() const {
    return reshaped(sides_[kWeight], {problem_.groups, problem_.filters, depth()});
  }
  Tensor output(Part part) const {
    return reshaped(swapped(images(sides_[kOutput], part), 0, 1),
                    {problem_.groups, problem_.filters, part.count * windows()});
  }
  Tensor patches(Part part) const {
    const Tensor all = patches_of(images(sides_[kInput], part), problem_.sliding);
    return reshaped(with_axis_moved(all, 0, 1 + problem_.format.rank),
                    {problem_.groups, depth(), part.count * windows()});
  }

  Tensor solve_output(Part part) const {
    const Shape shape = Shape{problem_.groups * problem_.filters, part.count};
    return swapped(
        reshaped(matrix_product(weight(), patches(part)), shape + problem_.sliding.output()), 0, 1);
  }
  Tensor solve_input(Part part) const {
    const Sliding& sliding = problem_.sliding;
    const Shape shape = Shape{problem_.groups * problem_.channels} + sliding.kernel() +
                        Shape{part.count} + sliding.output();
    const Tensor all = reshaped(matrix_product(matrix_transpose(weight()), output(part)), shape);
    return folded(with_axis_moved(all, 1 + sliding.rank, 0), sliding);
  }

  const Convolution& problem_;
  const Sides& sides_;
};

/// The two sides that are not the unknown, in order.
std::array<Convolution::Side, 2> known_sides(const Convolution& problem) {
  return {problem.unknown == kInput ? kWeight : kInput,
          problem.unknown == kOutput ? kWeight : kOutput};
}

/// With one tap and one group, the images are their own patches.
Tensor mixed_channels(const Convolution& problem, const Sides& sides, const Tensor& bias) {
  const bool forward = problem.unknown == kOutput;
  const Tensor weight = reshaped(sides[kWeight], {problem.filters, problem.channels});
  const Tensor mixer = forward ? weight : matrix_transpose(weight);
  const Tensor& images = sides[forward ? kInput : kOutput];
  const int64_t channels = mixer.shape()[1];
  const int64_t pixels = problem.sliding.input().product();
  const Tensor product =
      problem.format.channels_last || pixels == 1
          ? matrix_product(reshaped(images, {problem.batch * pixels, channels}),
                           matrix_transpose(mixer), bias)
          : matrix_product(mixer, reshaped(images, {problem.batch, channels, pixels}),
                           bias.defined() ? unsqueezed(bias, 1) : bias);
  return reshaped(product, problem.shape_of(problem.unknown));
}

Tensor solved(const Convolution& problem, const Sides& sides, const Tensor& bias) {
  const NoGrad no_grad;
  if (problem.is_pointwise() && problem.groups == 1 && problem.unknown != kWeight) {
    return mixed_channels(problem, sides, bias);
  }
  const auto [a, b] = known_sides(problem);
  const Array& like = array_of(sides[a]);
  if (auto fast = try_routine(problem, {{problem.shape_of(problem.unknown), like.dtype}},
                              {sides[a], sides[b], bias})) {
    return fast->front();
  }
  return AsMatrices(problem, sides).solve(like, bias);
}

}  // namespace

Tensor along_channels(const Tensor& vector, ImageFormat format) {
  return reshaped(vector, format.shape(1, vector.numel(), Shape::filled(format.rank, 1)));
}

Tensor convolved(const Convolution& problem, const Sides& sides, const Tensor& bias) {
  Tensor result = solved(problem, sides, bias);
  const auto [a, b] = known_sides(problem);
  const Operand extra = bias.defined() ? Operand(bias) : Operand(0);
  if (!is_recording({sides[a], sides[b], extra})) return result;

  // Each known side is saved only for the other's gradient, and is in turn the unknown.
  const std::array slots{0, needs_gradient(sides[a]) ? 1 : 0};
  Node* node = record(result, {sides[a], sides[b], extra}, [problem, slots](Backward& step) {
    const auto known = known_sides(problem);
    Sides given;
    given[problem.unknown] = dense_copy_if_needed(step.grad());
    for (const int k : {0, 1}) {
      if (!step.wants(k)) continue;
      Convolution turned = problem;
      turned.unknown = known[k];
      given[known[1 - k]] = step.saved(slots[k]);
      step.give(k, convolved(turned, given));
    }
    if (step.wants(2)) {
      const int channels = problem.format.channel_axis();
      const AxisSet others = normalize_axes({}, problem.format.rank + 2).reset(channels);
      step.give(2, reduce(kIdentity, {step.grad()}, {Reducer::sum, others}));
    }
  });
  if (node->edges[0]) node->save_input(sides[b], 1);
  if (node->edges[1]) node->save_input(sides[a], 0);
  return result;
}

}  // namespace naught
