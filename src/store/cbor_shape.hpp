#pragma once

#include <string_view>

namespace jobperf::store {

// Throws Damaged for CBOR that nests deeper than any document, or has items without a stated length.
// nlohmann/json parses both by recursion, so a damaged file could overflow the stack.
void check_cbor_shape(std::string_view bytes);

}  // namespace jobperf::store
