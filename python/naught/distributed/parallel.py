"""A model of which each rank has a copy."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from naught._C import Tensor, is_grad_enabled
from naught.nn.layer import Layer

if TYPE_CHECKING:
    from naught.distributed._reducer import Reducer
    from naught.distributed.groups import Group

_MEGABYTE = 1 << 20


def _copy_from_first(tensors: Mapping[str, Tensor], group: Group) -> None:
    from naught.distributed._transfers import form, start_broadcast

    # Each rank's own description would be too long to compare by eye, so the first difference is
    # made the call.
    own = [f"{name}: {form(tensor)}" for name, tensor in tensors.items()] + ["nothing more"]
    for position, each in enumerate(zip(*group._agree("DataParallel()", own), strict=False)):
        if len(set(each)) > 1:
            group._agree(f"DataParallel() of a model with {own[position]}")
    for task in [start_broadcast("DataParallel()", group, each, 0) for each in tensors.values()]:
        task.wait()


class DataParallel(Layer):
    """Gives every rank the first one's parameters and buffers, and makes each backward pass average
    their gradients over the ranks.

    A parameter that a rank did not use counts as zero there, so `find_unused_parameters` is never
    needed; one that no rank used keeps the gradient it had. One with `no_sync = True` is each
    rank's own. Gradients travel in buckets of `comm_buffer_size` megabytes; the last, which nothing
    can overlap, has `last_comm_buffer_size`.
    """

    def __init__(
        self,
        layers: Layer,
        strategy: None = None,
        comm_buffer_size: float = 25,
        last_comm_buffer_size: float = 1,
        find_unused_parameters: bool = False,
        group: Group | None = None,
    ) -> None:
        from naught.distributed._reducer import Reducer
        from naught.distributed.groups import resolve

        if not isinstance(layers, Layer):
            raise TypeError(f"DataParallel: layers must be a Layer, not {type(layers).__name__}")
        if strategy is not None:
            raise NotImplementedError("DataParallel: strategy is not supported")
        limits = last_comm_buffer_size * _MEGABYTE, comm_buffer_size * _MEGABYTE
        if not min(limits) >= 0:
            raise ValueError("DataParallel: the sizes of the buffers must not be negative")
        group = resolve("DataParallel", group)
        if not group.is_member():
            raise ValueError(f"DataParallel: this rank is not in {group}")
        super().__init__(f"{layers.full_name()}_data_parallel")
        self._layers = layers
        self.training = layers.training
        self._reducer: Reducer | None = None
        if group.nranks > 1:
            parameters, buffers = (
                {name: each for name, each in named if not vars(each).get("no_sync")}
                for named in (layers.named_parameters(), layers.named_buffers())
            )
            _copy_from_first(parameters | buffers, group)
            self._reducer = Reducer(list(parameters.values()), group, limits)

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        if self._reducer is not None and self.training and is_grad_enabled():
            self._reducer.is_due.fill_(True)
        return self._layers(*inputs, **kwargs)

    @contextmanager
    def no_sync(self) -> Iterator[None]:
        """Backward passes in the block add to this rank's own gradients. The next one after it
        averages all that has been added."""
        if self._reducer is not None:
            self._reducer.pauses.scale_(bias=1)
        try:
            yield
        finally:
            if self._reducer is not None:
                self._reducer.pauses.scale_(bias=-1)

    def state_dict(self, *args: Any, **kwargs: Any) -> dict[str, Tensor]:
        """That of the model, with the keys that it has alone."""
        return self._layers.state_dict(*args, **kwargs)

    def set_state_dict(self, *args: Any, **kwargs: Any) -> tuple[list[str], list[str]]:
        """As the model's."""
        return self._layers.set_state_dict(*args, **kwargs)

    set_dict = load_dict = set_state_dict
