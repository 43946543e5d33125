"""Mixed precision: products in float16 or bfloat16, and what needs its digits in float32."""

from naught.amp.casting import auto_cast, is_bfloat16_supported, is_float16_supported
from naught.amp.decoration import decorate
from naught.amp.grad_scaler import GradScaler

__all__ = ["GradScaler", "auto_cast", "decorate", "is_bfloat16_supported", "is_float16_supported"]
