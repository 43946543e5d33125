#include "naught/ops/recurrent.h"

#include "core/matmul.h"
#include "core/routine.h"
#include "core/views.h"
#include "device/routines/recurrence.h"
#include "expr/special.h"
#include "ops/widened.h"

namespace naught {
namespace {

using routine::Recurrence;
using Tensors = std::vector<Tensor>;

/// The positions of the inputs. Those from kCell on may be undefined.
enum Input : uint8_t {
  kX,
  kWeightIh,
  kWeightHh,
  kBiasIh,
  kBiasHh,
  kHidden,
  kCell,
  kLengths,
  kWeightHo
};

Tensor as_rows(const Tensor& sequences) {
  const Shape& shape = sequences.shape();
  return reshaped(sequences, {shape[0] * shape[1], shape[2]});
}

/// One product for all the steps.
Tensor share_of_gates(const Tensor& sequences, const Tensor& weight, const Tensor& bias) {
  return reshaped(matrix_product(as_rows(sequences), matrix_transpose(weight), bias),
                  sequences.shape().slice(0, 2) + bias.shape());
}

/// The states after one step. They and `given`, the inputs' share, are [steps, batch, width].
Tensors advanced(const Recurrence& settings, const Tensors& inputs, const Tensor& given,
                 const Tensors& states) {
  static constinit const Formula kTanh(Domain::kAny, [](Value x, Value h) { return tanh(x + h); });
  static constinit const Formula kRelu(
      Domain::kAny, [](Value x, Value h) { return select(x + h <= 0, 0, x + h); });
  static constinit const Formula kGru(
      Domain::kAny, [](Value xr, Value xz, Value xn, Value hr, Value hz, Value hn, Value h) {
        const Value candidate = tanh(xn + sigmoid(xr + hr) * hn);
        return candidate + sigmoid(xz + hz) * (h - candidate);
      });
  static constinit const Formula kLstmCell(Domain::kAny, [](Value i, Value f, Value g, Value c) {
    return sigmoid(f) * c + sigmoid(i) * tanh(g);
  });
  static constinit const Formula kLstmOutput(Domain::kAny,
                                             [](Value o, Value c) { return sigmoid(o) * tanh(c); });
  const Tensor own = share_of_gates(states[0], inputs[kWeightHh], inputs[kBiasHh]);
  const auto each_gate = [&](const Tensor& all) {
    return pieces(all, 2,
                  std::vector<int64_t>(settings.gates(), all.shape()[2] / settings.gates()));
  };
  if (settings.cell == Recurrence::kLstm) {
    const Tensors gates = each_gate(map(kSum, {given, own}));
    const Tensor cell = map(kLstmCell, {gates[0], gates[1], gates[2], states[1]});
    const Tensor output = map(kLstmOutput, {gates[3], cell});
    return {inputs[kWeightHo].defined() ? matrix_product(output, inputs[kWeightHo]) : output, cell};
  }
  if (settings.cell == Recurrence::kGru) {
    const Tensors x = each_gate(given);
    const Tensors h = each_gate(own);
    return {map(kGru, {x[0], x[1], x[2], h[0], h[1], h[2], states[0]})};
  }
  return {map(settings.cell == Recurrence::kTanh ? kTanh : kRelu, {given, own})};
}

/// The definition: the outputs, and then the last states.
Tensors unrolled(const Recurrence& settings, const Tensors& inputs) {
  static constinit const Formula kWhileAlive(Domain::kAny,
                                             [](Value alive, Value ended, Raw length, Raw time) {
                                               return select(time < length, alive, ended);
                                             });
  const auto time_first = [&](const Tensor& x) {
    return settings.time_major ? x : swapped(x, 0, 1);
  };
  const Tensor gates = time_first(share_of_gates(inputs[kX], inputs[kWeightIh], inputs[kBiasIh]));
  const int64_t steps = gates.shape()[0];
  const Tensors given = pieces(gates, 0, std::vector<int64_t>(steps, 1));
  const Tensor lengths = inputs[kLengths].defined() ? unsqueezed(inputs[kLengths], 1) : Tensor();
  const Tensors times =
      lengths.defined() ? pieces(iota(steps, lengths.place()), 0, std::vector<int64_t>(steps, 1))
                        : Tensors();

  // The results start from those of no steps, which tie them to every input whatever the length.
  Tensors states;
  for (int k = 0; k < settings.states(); ++k) {
    states.push_back(broadcast(inputs[kHidden + k], Shape{0} + inputs[kHidden + k].shape()));
  }
  states = advanced(settings, inputs, narrowed(gates, 0, 0, 0), states);
  Tensors outputs(steps + 1, states[0]);
  for (int k = 0; k < settings.states(); ++k) {
    const Tensor first = unsqueezed(inputs[kHidden + k], 0);
    states[k] = map(kSum, {first, sum_to(states[k], first.shape())});
  }

  for (int64_t step = 0; step < steps; ++step) {
    const int64_t time = settings.is_reverse ? steps - 1 - step : step;
    const auto while_alive = [&](const Tensor& alive, const Operand& ended) {
      return lengths.defined() ? map(kWhileAlive, {alive, ended, lengths, times[time]}) : alive;
    };
    const Tensors next = advanced(settings, inputs, given[time], states);
    outputs[time] = while_alive(next[0], 0.0);
    for (int k = 0; k < settings.states(); ++k) states[k] = while_alive(next[k], states[k]);
  }
  Tensors results{dense_copy_if_needed(time_first(joined(outputs, 0)))};
  for (const Tensor& state : states) results.push_back(reshaped(state, state.shape().slice(1, 3)));
  return results;
}

Tensor end_to_end(Tensors tensors) {
  for (Tensor& each : tensors) each = reshaped(each, {each.numel()});
  return joined(tensors, 0);
}

/// For higher derivatives, which the kernel lacks.
Tensors gradients_by_definition(const Recurrence& settings, const Tensors& inputs, Tensors pulls) {
  for (size_t k = 0; k < pulls.size(); ++k) {
    if (pulls[k].defined()) continue;
    const Tensor& state = inputs[kHidden];
    const Shape shape =
        k > 0 ? state.shape() : inputs[kX].shape().slice(0, 2) + Shape{state.shape()[1]};
    pulls[k] = filled(shape, 0, state.dtype(), state.place());
  }
  const auto composite = [&](const Tensors& own) { return end_to_end(unrolled(settings, own)); };
  return recomputed_gradients(composite, inputs, end_to_end(pulls));
}

/// The kernel walks back through time, and the rest are products over all the steps.
Tensors gradients_by_kernel(const Recurrence& settings, const Tensors& inputs, const Tensor& trail,
                            const Tensors& pulls, bool wants_x) {
  const Tensor& state = inputs[kHidden];
  const ResultForm gates{trail.shape().slice(0, 2) + inputs[kBiasIh].shape(), state.dtype()};
  ResultForms forms(1 + settings.states(), {state.shape(), state.dtype()});
  forms[0] = gates;
  const bool has_two_shares = settings.cell == Recurrence::kGru;
  if (has_two_shares) forms.push_back(gates);
  Tensors known{trail, inputs[kWeightHh], pulls[0], inputs[kLengths]};
  known.insert(known.end(), pulls.begin() + 1, pulls.end());
  const auto found = try_routine(routine::RecurrenceGradient{settings}, forms, known);
  if (!found) return gradients_by_definition(settings, inputs, pulls);

  const Tensor of_given = as_rows(found->front());
  const Tensor of_own = has_two_shares ? as_rows(found->back()) : of_given;
  Tensors gradients(inputs.size());
  if (wants_x) {
    gradients[kX] = reshaped(matrix_product(of_given, inputs[kWeightIh]), inputs[kX].shape());
  }
  gradients[kWeightIh] = matrix_product(matrix_transpose(of_given), as_rows(inputs[kX]));
  gradients[kWeightHh] =
      matrix_product(matrix_transpose(of_own), narrowed(as_rows(trail), 1, 0, state.shape()[1]));
  gradients[kBiasIh] = sum_to(of_given, inputs[kBiasIh].shape());
  gradients[kBiasHh] =
      has_two_shares ? sum_to(of_own, inputs[kBiasHh].shape()) : gradients[kBiasIh];
  std::copy_n(found->begin() + 1, settings.states(), gradients.begin() + kHidden);
  return gradients;
}

void record_kernel(const Recurrence& settings, const Tensors& inputs, Operands operands,
                   const Tensors& results, const Tensor& trail) {
  std::vector<int> present;
  for (int k = 0; k < std::ssize(inputs); ++k) {
    if (inputs[k].defined()) present.push_back(k);
  }
  const auto node = make_node(operands, [settings, present](Backward& step) {
    Tensors saved(kWeightHo + 1);
    int slot = 0;
    for (const int k : present) saved[k] = step.saved(slot++);
    Tensors pulls;
    for (int k = 0; k <= settings.states(); ++k) pulls.push_back(step.grad(k));
    const Tensors gradients =
        is_grad_enabled()
            ? gradients_by_definition(settings, saved, pulls)
            : gradients_by_kernel(settings, saved, step.saved(slot), pulls, step.wants(kX));
    for (const int k : present) {
      if (step.wants(k)) step.give(k, gradients[k]);
    }
  });
  node->output_count = static_cast<int>(results.size());
  for (const int k : present) node->save_input(inputs[k], k);
  node->save_constant(trail);
  for (int k = 0; k < node->output_count; ++k) impl_of(results[k]).history = {node, k};
}

std::optional<Tensors> try_kernel(const Recurrence& settings, const Tensors& inputs) {
  const Tensor& state = inputs[kHidden];
  if (inputs[kWeightHo].defined() || state.dtype() != DType::float32 ||
      !array_of(state).backend().offers(settings)) {
    return std::nullopt;
  }
  SmallVector<Operand, kWeightHo + 1> operands;
  for (const Tensor& each : inputs) {
    operands.emplace_back(each.defined() ? Operand(each) : Operand(0));
  }
  const bool records = is_recording(operands);

  const Shape positions = inputs[kX].shape().slice(0, 2);
  const int64_t units = state.shape()[1];
  ResultForms forms(1 + settings.states(), {state.shape(), state.dtype()});
  forms[0].shape = positions + Shape{units};
  if (records) forms.push_back({positions + Shape{settings.trail_width() * units}, state.dtype()});
  const Tensor given = [&] {
    const NoGrad unrecorded;
    return share_of_gates(inputs[kX], inputs[kWeightIh], inputs[kBiasIh]);
  }();
  auto results = try_routine(
      settings, forms,
      {given, inputs[kWeightHh], inputs[kBiasHh], inputs[kLengths], state, inputs[kCell]});
  if (results && records) {
    const Tensor trail = results->back();
    results->pop_back();
    record_kernel(settings, inputs, operands, *results, trail);
  }
  return results;
}

Recurrence::Cell cell_named(std::string_view mode) {
  constexpr std::array<std::string_view, 4> kModes{"RNN_TANH", "RNN_RELU", "GRU", "LSTM"};
  const auto* found = std::ranges::find(kModes, mode);
  if (found == kModes.end()) {
    fail<ValueError>("mode must be 'RNN_TANH', 'RNN_RELU', 'GRU' or 'LSTM', not '{}'", mode);
  }
  return static_cast<Recurrence::Cell>(found - kModes.begin());
}

Tensor checked_lengths(const Tensor& lengths, int64_t batch) {
  if (is_inexact(lengths.dtype()) || lengths.dtype() == DType::boolean) {
    fail<TypeError>("sequence_length must hold integers, not {}", lengths.dtype());
  }
  require_shape(lengths, "sequence_length", {batch});
  return convert(lengths, DType::int64);
}

}  // namespace

Results recurrence(const Tensor& x, const Tensor& weight_ih, const Tensor& weight_hh,
                   const Tensor& bias_ih, const Tensor& bias_hh,
                   const std::optional<Tensor>& hidden, const std::optional<Tensor>& cell,
                   const std::optional<Tensor>& sequence_length,
                   const std::optional<Tensor>& weight_ho, std::string_view mode, bool is_reverse,
                   bool time_major) {
  const Call call;
  const bool is_step = x.ndim() == 2;
  const Recurrence settings{cell_named(mode), is_reverse, time_major || is_step};
  require_floating(x, "x");
  if (!is_step && x.ndim() != 3) {
    fail<ValueError>("x must have 2 or 3 axes, not shape {}", x.shape());
  }
  if (weight_hh.ndim() != 2 || weight_hh.shape()[0] % settings.gates() != 0) {
    fail<ValueError>("weight_hh must be a matrix with rows for {} gates, not of shape {}",
                     settings.gates(), weight_hh.shape());
  }
  if (settings.cell != Recurrence::kLstm && (cell || weight_ho)) {
    fail<ValueError>("cell and weight_ho are only for the mode 'LSTM', not '{}'", mode);
  }
  const Tensor sequences = widened(is_step ? unsqueezed(x, 0) : x);
  const int64_t batch = sequences.shape()[settings.time_major ? 1 : 0];
  const int64_t rows = weight_hh.shape()[0];
  const int64_t units = rows / settings.gates();
  const int64_t width = weight_ho ? weight_hh.shape()[1] : units;
  const auto checked = [&](const std::optional<Tensor>& given, std::string_view name,
                           const Shape& shape) {
    if (!given) return filled(shape, 0, sequences.dtype(), x.place());
    require_shape(*given, name, shape);
    return widened_like(x, *given, name);
  };
  const Tensors inputs{
      sequences,
      checked(weight_ih, "weight_ih", {rows, x.shape().back()}),
      checked(weight_hh, "weight_hh", {rows, width}),
      checked(bias_ih, "bias_ih", {rows}),
      checked(bias_hh, "bias_hh", {rows}),
      checked(hidden, "the hidden state", {batch, width}),
      settings.states() > 1 ? checked(cell, "the cell state", {batch, units}) : Tensor(),
      sequence_length ? checked_lengths(*sequence_length, batch) : Tensor(),
      weight_ho ? checked(weight_ho, "weight_ho", {units, width}) : Tensor()};

  std::optional<Tensors> fast = try_kernel(settings, inputs);
  Tensors results = fast ? std::move(*fast) : unrolled(settings, inputs);
  if (is_step) results[0] = reshaped(results[0], {batch, width});
  for (Tensor& result : results) result = convert(result, x.dtype());
  return results;
}

}  // namespace naught
