#pragma once

#include <string_view>

namespace jobperf::store {

// Throws Damaged for CBOR that nests deeper than any document, or has items without a stated length.
// The library reads both by recursion, until the stack ends.
void check_cbor_shape(std::string_view bytes);

}  // namespace jobperf::store
