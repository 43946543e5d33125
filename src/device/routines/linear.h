#pragma once

namespace naught::routine {

/// x [rows, depth], weight [depth, columns], bias [columns] -> x @ weight + bias
struct Linear {};

}  // namespace naught::routine
