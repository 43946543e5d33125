#include "ops/step.h"

#include "base/element.h"
#include "base/fail.h"
#include "core/index.h"
#include "core/map.h"
#include "core/sparse.h"
#include "core/write.h"
#include "naught/autograd.h"

namespace naught {
namespace {

/// Runs the rule on a copy of the gradient's rows. A row that is repeated gets the same values each
/// time, so no size depends on the data, and the host does not wait.
void run_on_rows(const Rule& rule, Operands operands, Extras extras) {
  const SelectedRows sparse(operands[1].tensor());
  const std::vector at{row_index(sparse)};
  const Tensor totals = row_totals(sparse);
  SmallVector<std::pair<Tensor, Tensor>, kMaxOperands> wholes_and_rows;  // Never grows.
  const auto rows_of = [&](const Tensor& whole) -> const Tensor& {
    if (whole.shape() != sparse.shape()) {
      fail<ValueError>("state of shape {} does not suit a parameter of shape {}", whole.shape(),
                       sparse.shape());
    }
    return wholes_and_rows.emplace_back(whole, lookup(whole, at)).second;
  };
  std::vector<Operand> own(operands.begin(), operands.end());
  own[1] = totals;
  for (size_t k = 0; k < own.size(); ++k) {
    if (rule.writes(k)) own[k] = rows_of(own[k].tensor());
  }
  if (extras.rounded != nullptr) extras.rounded = &rows_of(*extras.rounded);
  rule.run({own.data(), own.size()}, extras);
  for (const auto& [whole, rows] : wholes_and_rows) scatter_into(whole, at, rows);
}

}  // namespace

const Tensor& single(const Tensor& x, std::string_view name) {
  if (x.numel() != 1) fail<ValueError>("{} must have one element, not shape {}", name, x.shape());
  return x;
}

Tensor fold_all(const Formula& formula, Operands operands, Reducer reducer) {
  const Tensor& x = operands[0].tensor();
  return reduce(formula, operands, {.reducer = reducer, .axes = normalize_axes({}, x.ndim())},
                real_of(computed_as(x.dtype())));
}

Tensor sum_of_squares(const Tensor& x) {
  static constinit const Formula kSquare(Domain::kInexact,
                                         [](Value z) { return real(z * conj(z)); });
  return fold_all(kSquare, {x}, Reducer::sum);
}

void Update::run(const Rule& rule, Operands rest) const {
  const Tensor own = is_lazy ? gradient : densified(gradient);
  SmallVector<Operand, kMaxOperands> operands;
  operands.emplace_back(weight);
  operands.emplace_back(own);
  for (const Operand& operand : rest) operands.emplace_back(operand);
  const Operands all(operands.data(), operands.size());
  own.is_selected_rows() ? run_on_rows(rule, all, extras) : rule.run(all, extras);
}

bool Update::try_kernel(const Routine& routine, Operands moments, Operands counters) const {
  const Array& first = array_of(weight);
  Backend& backend = first.backend();
  const SparseRows* sparse = impl_of(gradient).sparse.get();
  const bool is_plain = !decays() && extras.gradient_scale == 1 && extras.rounded == nullptr &&
                        extras.skip == nullptr && (sparse == nullptr || is_lazy);
  if (!is_plain || !backend.offers(routine)) return false;

  SmallVector<const Tensor*, 8> written;
  written.emplace_back(&weight);
  for (const Operand& moment : moments) written.emplace_back(&moment.tensor());
  const auto has_its_shape = [&](const Tensor* x) { return x->shape() == first.shape; };
  if (!has_its_shape(&gradient) || !std::ranges::all_of(written, has_its_shape)) return false;
  for (const Operand& counter : counters) written.emplace_back(&counter.tensor());

  const auto suits = [&](const Array* x) {
    return x->dtype == DType::float32 && &x->backend() == &backend && x->is_contiguous();
  };
  SmallVector<const Array*, 8> results;
  for (const Tensor* x : written) results.emplace_back(&array_of(*x));
  const std::array inputs{&array_of(sparse != nullptr ? sparse->value : gradient),
                          sparse != nullptr ? &array_of(sparse->rows) : nullptr};
  if (!suits(inputs[0]) || !std::ranges::all_of(results, suits)) return false;

  bool done = false;
  apply(
      first.shape.product(), inputs[0]->shape.product(), [] { /* The rule will count. */ },
      [&](NonEmpty proof) {
        for (const Tensor* x : written) check_write(*x, {});
        done = backend.try_routine({proof, routine, results, inputs});
        for (const Array* x : results) x->storage->note_write();
      });
  return done;
}

void Step::for_each(std::initializer_list<State> state,
                    const std::function<void(Update&, size_t)>& update) const {
  const Call call;
  const NoGrad no_grad;
  const auto check_length = [&](const State& list) {
    if (list.tensors.size() != parameters.size()) {
      fail<ValueError>("{} has {} tensors for {} parameters", list.name, list.tensors.size(),
                       parameters.size());
    }
  };
  std::ranges::for_each(state, check_length);
  if (!masters.empty()) check_length({"masters", masters});
  for (const Tensor& parameter : parameters) {
    if (is_complex(parameter.dtype()) && !takes_complex) {
      fail<TypeError>("a {} parameter is not supported", parameter.dtype());
    }
  }

  const Tensor flag = skip ? single(*skip, "skip") : Tensor();
  for (size_t k = 0; k < parameters.size(); ++k) {
    std::optional<Tensor> gradient = parameters[k].grad();
    if (!gradient || parameters[k].stop_gradient()) continue;
    const Tensor own_flag = skip ? flag.to(parameters[k].place()) : Tensor();
    Update own{masters.empty() ? parameters[k] : masters[k],
               *std::move(gradient),
               {.l2 = weight_decay,
                .l1 = l1_decay,
                .rounded = masters.empty() ? nullptr : &parameters[k],
                .skip = skip ? &own_flag : nullptr}};
    update(own, k);
  }
}

}  // namespace naught
