#include "core/accelerated.h"
#include "core/index.h"
#include "core/views.h"
#include "device/routines/alignment.h"
#include "naught/ops/activation.h"
#include "naught/ops/classification.h"
#include "ops/reduced_loss.h"
#include "ops/widened.h"

// The states of a sequence are its labels with a blank before, between and after them. The
// recursion keeps, for each state, the log-probability of all the paths that have reached it.

namespace naught {
namespace {

/// log(exp(a) + exp(b) + exp(c)). Where no path arrives, no gradient flows either.
Value merged(const Value& a, const Value& b, const Value& c) {
  const Value top = max(max(a, b), c);
  return select(top == -kInfinity, top, top + log(exp(a - top) + exp(b - top) + exp(c - top)));
}

/// The class of each state, as [batch, 2 * longest + 1]. The padding of `labels` is never read.
Tensor state_classes(const Tensor& labels, const Tensor& lengths, int64_t blank, int64_t classes) {
  static constinit const Formula kUnpadded(Domain::kAny, [](Raw id, Raw at, Raw length, Raw blank) {
    return select(at < length, id, blank);
  });
  const int64_t batch = labels.shape()[0];
  const int64_t longest = labels.shape()[1];
  const Place place = labels.place();
  const Tensor ids = checked_index(
      map(kUnpadded, {labels, iota(longest, place), lengths, blank}, DType::int64), classes, false);
  const Tensor pairs =
      joined({filled({batch, longest, 1}, blank, DType::int64, place), unsqueezed(ids, 2)}, 2);
  return joined(
      {reshaped(pairs, {batch, 2 * longest}), filled({batch, 1}, blank, DType::int64, place)}, 1);
}

/// x after two columns of `edge`, so that every state has two before it.
Tensor with_margin(const Tensor& x, const Tensor& edge) { return joined({edge, x}, 1); }

/// The inputs are those of the routine, with the lengths as columns.
Tensor log_likelihoods(const routine::Alignment& /*settings*/, const std::vector<Tensor>& inputs) {
  static constinit const Formula kStart(
      Domain::kAny, [](Value zero, Raw state) { return select(state == 0, zero, -kInfinity); });
  static constinit const Formula kDiffers(Domain::kAny, [](Raw a, Raw b) { return a != b; });
  static constinit const Formula kStep(
      Domain::kAny,
      [](Value stay, Value advance, Value skip, Value emitted, Raw may_skip, Raw time, Raw frames) {
        const Value arrived = merged(stay, advance, select(may_skip, skip, -kInfinity));
        return select(time < frames, select(arrived == -kInfinity, -kInfinity, arrived + emitted),
                      stay);
      });
  static constinit const Formula kLastState(
      Domain::kAny, [](Raw length, Raw offset) { return 2 * length + offset; });
  static constinit const Formula kEitherEnd(
      Domain::kAny, [](Value label, Value blank) { return merged(label, blank, -kInfinity); });
  const Tensor& states = inputs[1];
  const Tensor& frames = inputs[2];
  const Tensor& lengths = inputs[3];
  const int64_t steps = inputs[0].shape()[0];
  const int64_t batch = states.shape()[0];
  const int64_t count = states.shape()[1];
  const Place place = states.place();
  const Tensor rows = unsqueezed(iota(batch, place), 1);
  // The gradient comes from differences of sums over the whole sequence, which need the digits.
  const Tensor emitted =
      convert(lookup(inputs[0], {reshaped(iota(steps, place), {steps, 1, 1}), rows, states}),
              DType::float64);
  const Tensor unreachable = filled({batch, 2}, -kInfinity, emitted.dtype(), place);
  const Tensor may_skip = map(
      kDiffers, {states, narrowed(with_margin(states, filled({batch, 2}, -1, DType::int64, place)),
                                  1, 0, count)});

  // The sum over a first piece with no steps is the zero that starts the recursion in the graph.
  std::vector<int64_t> sizes(steps + 1, 1);
  sizes[0] = 0;
  const std::vector<Tensor> moments = pieces(emitted, 0, sizes);
  Tensor reached = map(
      kStart, {reduce(kIdentity, {moments[0]}, {.axes = AxisSet().set(0)}), iota(count, place)});
  for (int64_t time = 0; time < steps; ++time) {
    const Tensor padded = with_margin(reached, unreachable);
    reached = map(kStep, {reached, narrowed(padded, 1, 1, count), narrowed(padded, 1, 0, count),
                          reshaped(moments[time + 1], {batch, count}), may_skip, time, frames});
  }
  const Tensor padded = with_margin(reached, unreachable);
  const auto ending = [&](int64_t offset) {
    return lookup(padded, {rows, map(kLastState, {lengths, offset}, DType::int64)});
  };
  return reshaped(map(kEitherEnd, {ending(1), ending(2)}), {batch});
}

/// A column of lengths, each from 0 to `longest`.
Tensor checked_lengths(const Tensor& lengths, std::string_view name, int64_t batch,
                       int64_t longest) {
  static constinit const Formula kFitting(Domain::kAny, [](Raw length, Raw longest) {
    return checked(length, (length >= 0) & (length <= longest),
                   "a length is negative, or beyond the size of its tensor");
  });
  if (!is_integer(lengths.dtype())) {
    fail<TypeError>("{} must be integers, not {}", name, lengths.dtype());
  }
  if (lengths.shape() != Shape{batch, 1}) require_shape(lengths, name, {batch});
  return map(kFitting, {reshaped(lengths, {batch, 1}), longest}, DType::int64);
}

}  // namespace

Tensor ctc_loss(const Tensor& log_probs, const Tensor& labels, const Tensor& input_lengths,
                const Tensor& label_lengths, int64_t blank, std::string_view reduction,
                bool norm_by_times, bool zero_infinity, double empty) {
  static constinit const Formula kSlowed(Domain::kAny, [](Value x, Value held, Raw frames) {
    return select(is_finite(x), held + (x - held) / cast(max(frames, 1), x.type()), held);
  });
  static constinit const Formula kLoss(Domain::kAny, [](Value x, Value impossible, Raw labels) {
    return select(x == -kInfinity, impossible, (0 - x) / cast(max(labels, 1), x.type()));
  });
  const Call call;
  require_floating(log_probs, "log_probs");
  if (log_probs.ndim() != 3) {
    fail<ValueError>("log_probs must be [time, batch, classes], not {}", log_probs.shape());
  }
  const int64_t steps = log_probs.shape()[0];
  const int64_t batch = log_probs.shape()[1];
  const int64_t classes = log_probs.shape()[2];
  if (!is_integer(labels.dtype())) {
    fail<TypeError>("labels must be integers, not {}", labels.dtype());
  }
  if (labels.ndim() != 2 || labels.shape()[0] != batch) {
    fail<ValueError>("labels must have {} rows, not shape {}", batch, labels.shape());
  }
  if (blank < 0 || blank >= classes) {
    fail<ValueError>("blank must be one of the {} classes, not {}", classes, blank);
  }
  const Tensor frames = checked_lengths(input_lengths, "input_lengths", batch, steps);
  const Tensor lengths = checked_lengths(label_lengths, "label_lengths", batch, labels.shape()[1]);
  const Tensor states = state_classes(labels, lengths, blank, classes);

  const std::vector inputs{log_softmax(widened(log_probs)), states, frames, lengths};
  const ResultForms forms{{{batch}, DType::float64},
                          {{batch, steps + 1, 3, states.shape()[1]}, DType::float32}};
  auto fast = try_accelerated(routine::Alignment(), forms, inputs, log_likelihoods);
  Tensor likelihoods = fast ? fast->front() : log_likelihoods({}, inputs);
  if (norm_by_times) {
    likelihoods = map(kSlowed, {likelihoods, likelihoods.detach(), reshaped(frames, {batch})});
  }
  const Tensor counts = reshaped(lengths, {batch});
  return reduced_loss(kLoss,
                      {likelihoods, zero_infinity ? 0 : kInfinity,
                       reduction == "mean" ? Operand(counts) : Operand(1)},
                      reduction, empty, log_probs.dtype());
}

}  // namespace naught
