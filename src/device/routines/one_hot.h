#pragma once

namespace naught::routine {

/// int64 ids, which it checks -> float32 rows
struct OneHot {};

}  // namespace naught::routine
